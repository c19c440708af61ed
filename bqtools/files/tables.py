"""The scripts that create and fill the tables of a flow's landed files."""

import re

from bqtools.library.own_tables import dates_view, files_table, raw_table
from bqtools.library.templates import render_template
from bqtools.sql import ResourceId


def table_statements(destination: ResourceId) -> dict[ResourceId, str]:
    """For each table that landing needs, in order, the script that creates it."""
    return {
        raw_table(destination): landing_script("raw_table", destination),
        files_table(destination): landing_script("files_table", destination),
        dates_view(destination): landing_script("dates_view", destination),
    }


def declared_columns(statement: str) -> str | None:
    """A SELECT of the columns that one of those scripts lists, a line each."""
    columns = re.findall(r"^  (\w+) ([A-Z0-9]+),?$", statement, re.MULTILINE)
    return f"SELECT {', '.join(f'CAST(NULL AS {kind}) AS {name}' for name, kind in columns)}" if columns else None


def landing_script(name: str, destination: ResourceId, **variables: object) -> str:
    """A script under sql_templates/files/landing, for one flow's tables."""
    tables = {"raw": raw_table(destination), "files": files_table(destination), "dates": dates_view(destination)}
    return render_template(f"files/landing/{name}.sql", destination=destination, **tables, **variables)
