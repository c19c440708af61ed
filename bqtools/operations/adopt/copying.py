"""A copy that has been checked and priced, and what it did."""

from dataclasses import dataclass, field
from datetime import date

from google.cloud import bigquery

from bqtools.cloud.jobs import Tell, execute
from bqtools.config.flow import Flow
from bqtools.errors import BqtoolsError
from bqtools.operations.adopt.columns import Fit
from bqtools.sql import ResourceId


@dataclass(frozen=True)
class ComparedDay:
    day: date
    old_rows: int
    new_rows: int
    """Those in the destination now. For a copied day they equal `old_rows`."""
    is_copied: bool
    """False if the destination had the day already, and kept it."""


@dataclass(frozen=True)
class Adoption:
    days: list[ComparedDay]
    bytes_billed: int


@dataclass(frozen=True)
class PreparedAdoption:
    flow: Flow
    table: ResourceId
    fit: Fit
    derived: list[str]
    """Columns that are worked out rather than copied."""
    knows_times: bool
    """Whether the table tells when each date was written. If not, each date that the source has is rebuilt."""
    estimated_bytes: int
    script: str
    client: bigquery.Client = field(repr=False)

    def apply(self, on_progress: Tell | None = None) -> Adoption:
        """One transaction, which never changes the old table. Doing it again copies only dates that are new."""
        outcome = execute(self.client, self.script, on_progress or (lambda _: None), repeat=True)
        if outcome.error:
            raise BqtoolsError(f"Nothing was copied from {self.table}. {outcome.error}")
        return Adoption([ComparedDay(**row) for row in outcome.rows], outcome.bytes_billed)
