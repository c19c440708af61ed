"""The tables that hold a flow's landed files."""

from bqtools.sql import ResourceId
from bqtools.templates import render_template


def raw_table(destination: ResourceId) -> ResourceId:
    """One row for each event. It is the flow's source."""
    return destination.sibling(f"bqtools_raw_{destination.name}")


def files_table(destination: ResourceId) -> ResourceId:
    """One row for each file, and the lock."""
    return destination.sibling(f"bqtools_files_{destination.name}")


def table_statements(destination: ResourceId) -> dict[ResourceId, str]:
    """One CREATE TABLE IF NOT EXISTS for each table that landing needs."""
    tables = {raw_table(destination): "raw_table", files_table(destination): "files_table"}
    return {
        table: render_template(f"landing/{name}.sql", table=table, destination=destination)
        for table, name in tables.items()
    }
