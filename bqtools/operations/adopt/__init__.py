"""Take over another tool's table: copy its rows into a flow's destination, and record the dates as adopted."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from bqtools.cloud.jobs import Tell, execute
from bqtools.errors import BqtoolsError
from bqtools.operations.adopt.plan import AdoptionPlan, plan_adoption

if TYPE_CHECKING:
    from bqtools.project import Project

__all__ = ["AdoptedDay", "Adoption", "AdoptionPlan", "adopt", "plan_adoption"]


@dataclass(frozen=True)
class AdoptedDay:
    day: date
    old_rows: int
    new_rows: int
    """Those in the destination now. For a copied day they equal `old_rows`."""
    is_copied: bool
    """False if the destination had the day already, and kept it."""


@dataclass(frozen=True)
class Adoption:
    days: list[AdoptedDay]
    bytes_billed: int


def adopt(project: "Project", plan: AdoptionPlan, on_progress: Tell | None = None) -> Adoption:
    """One transaction, which never changes the old table. Doing it again copies only dates that are new."""
    outcome = execute(project.client(plan.flow.region), plan.script, on_progress or (lambda _: None))
    if outcome.error:
        raise BqtoolsError(f"Nothing was copied from {plan.table}. {outcome.error}")
    return Adoption([AdoptedDay(**row) for row in outcome.rows], outcome.bytes_billed)
