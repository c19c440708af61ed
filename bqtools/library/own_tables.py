"""The names and the format label of the tables that bqtools keeps for itself."""

from typing import TYPE_CHECKING

from bqtools.errors import BqtoolsError
from bqtools.sql import ResourceId

if TYPE_CHECKING:
    from google.cloud.bigquery import Table

# The newest format of any table that the library writes. A library can follow another while this is no lower.
STORED_FORMAT = 1
FORMAT_LABEL = {"bqtools_format": "1"}


def state_table(destination: ResourceId) -> ResourceId:
    return destination.sibling(f"bqtools_state_{destination.name}")


def run_log(destination: ResourceId) -> ResourceId:
    return destination.sibling("bqtools_runs")


def check_format(table: "Table") -> None:
    if not FORMAT_LABEL.items() <= table.labels.items():
        raise BqtoolsError(
            f"{table.reference} lacks the label bqtools_format:1, so this version of bqtools did not write it. "
            "Upgrade bqtools, or move the table out of the way."
        )
