"""The names and the format label of the tables that bqtools keeps for itself."""

from typing import TYPE_CHECKING

from bqtools.errors import BqtoolsError
from bqtools.sql import ResourceId

if TYPE_CHECKING:
    from google.cloud.bigquery import Table

PREFIX = "bqtools_"
# The newest format of any table that the library writes. A library can follow another while this is no lower.
STORED_FORMAT = 3
FORMAT_KEY = "bqtools_format"
# The tables of landed files have not changed since the first format.
FILES_FORMAT = 1
FORMAT_LABEL = {FORMAT_KEY: str(FILES_FORMAT)}


def is_own(table: ResourceId) -> bool:
    return table.name.startswith(PREFIX)


def _beside(destination: ResourceId, name: str) -> ResourceId:
    return destination.sibling(PREFIX + name)


def own_table(destination: ResourceId, role: str) -> ResourceId:
    """One that belongs to a single destination, such as its `keys`, or the `old` table during a swap."""
    return _beside(destination, f"{role}_{destination.name}")


def state_table(destination: ResourceId) -> ResourceId:
    return own_table(destination, "state")


def run_log(destination: ResourceId) -> ResourceId:
    return _beside(destination, "runs")


def helper_table(destination: ResourceId, helper: str) -> ResourceId:
    """A table that the destination's model keeps for itself."""
    return _beside(destination, f"{destination.name}_{helper}")


def raw_table(destination: ResourceId) -> ResourceId:
    """One row for each landed event. It is the source of a flow with `files`."""
    return own_table(destination, "raw")


def files_table(destination: ResourceId) -> ResourceId:
    """One row for each landed file, and the lock."""
    return own_table(destination, "files")


def dates_view(destination: ResourceId) -> ResourceId:
    """The landed events on each date, under the name that `run_flow` takes for the raw table's state."""
    return state_table(raw_table(destination))


def staging_table(destination: ResourceId, batch_id: str) -> ResourceId:
    """One batch of files on its way to the raw table."""
    return _beside(destination, f"staging_{batch_id}")


def check_format(table: "Table", newest: int = STORED_FORMAT) -> None:
    readable = [str(number) for number in range(1, newest + 1)]
    if table.labels.get(FORMAT_KEY) not in readable:
        raise BqtoolsError(
            f"{table.reference} lacks the label {FORMAT_KEY}:{' or '.join(readable)}, so this version of bqtools did "
            "not write it. Upgrade bqtools, or move the table out of the way."
        )
