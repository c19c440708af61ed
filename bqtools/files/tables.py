"""The tables that hold a flow's landed files."""

from typing import TYPE_CHECKING

from bqtools.errors import BqtoolsError
from bqtools.sql import ResourceId
from bqtools.templates import render_template

if TYPE_CHECKING:
    from google.cloud.bigquery import Table

FORMAT_LABEL = {"bqtools_format": "1"}


def raw_table(destination: ResourceId) -> ResourceId:
    """One row for each event. It is the flow's source."""
    return destination.sibling(f"bqtools_raw_{destination.name}")


def files_table(destination: ResourceId) -> ResourceId:
    """One row for each file, and the lock."""
    return destination.sibling(f"bqtools_files_{destination.name}")


def dates_view(destination: ResourceId) -> ResourceId:
    """The events on each date, under the name that `run_flow` takes for the raw table's state."""
    return destination.sibling(f"bqtools_state_{raw_table(destination).name}")


def table_statements(destination: ResourceId) -> dict[ResourceId, str]:
    """For each table that landing needs, in order, the script that creates it."""
    return {
        raw_table(destination): landing_script("raw_table", destination),
        files_table(destination): landing_script("files_table", destination),
        dates_view(destination): landing_script("dates_view", destination),
    }


def landing_script(name: str, destination: ResourceId, **variables: object) -> str:
    """A script under sql_templates/landing, for one flow's tables."""
    tables = {"raw": raw_table(destination), "files": files_table(destination), "dates": dates_view(destination)}
    return render_template(f"landing/{name}.sql", destination=destination, **tables, **variables)


def check_format(table: "Table") -> None:
    if not FORMAT_LABEL.items() <= table.labels.items():
        raise BqtoolsError(
            f"{table.reference} lacks the label bqtools_format:1, so this version of bqtools did not write it. "
            "Upgrade bqtools, or move the table out of the way."
        )
