"""The tables that hold a flow's landed files."""

from bqtools.library.own_tables import state_table
from bqtools.library.templates import render_template
from bqtools.sql import ResourceId


def raw_table(destination: ResourceId) -> ResourceId:
    """One row for each event. It is the flow's source."""
    return destination.sibling(f"bqtools_raw_{destination.name}")


def files_table(destination: ResourceId) -> ResourceId:
    """One row for each file, and the lock."""
    return destination.sibling(f"bqtools_files_{destination.name}")


def dates_view(destination: ResourceId) -> ResourceId:
    """The events on each date, under the name that `run_flow` takes for the raw table's state."""
    return state_table(raw_table(destination))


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
    return render_template(f"files/landing/{name}.sql", destination=destination, **tables, **variables)
