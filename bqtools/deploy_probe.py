"""Check SQL against BigQuery with a dry run, even though some of what it reads is not deployed yet."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.estimate import dry_run
from bqtools.explain import message_of
from bqtools.routine import Routine
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql_file import code_of, tables_named

_STANDARD_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}
_ARGUMENT = re.compile(r"(?:`[^`]*`|\bAS\s+\w+|[.@]\w+)|\b(start_date|end_date)\b(?!\s*=>)", re.IGNORECASE)
_NO_ALIAS = (
    r"\s*(?:$|[),]|(?:WHERE|JOIN|LEFT|RIGHT|FULL|INNER|CROSS|ON|USING|GROUP|QUALIFY|WINDOW|ORDER|LIMIT|UNION"
    r"|INTERSECT|EXCEPT)\b)"
)
_SCALAR_FUNCTION = "CREATE OR REPLACE FUNCTION"


def type_of(column: bigquery.SchemaField) -> str:
    kind = _STANDARD_TYPES.get(column.field_type, column.field_type)
    if column.fields:
        kind = f"STRUCT<{', '.join(f'{identifier(part.name)} {type_of(part)}' for part in column.fields)}>"
    elif column.range_element_type:
        kind = f"RANGE<{column.range_element_type.element_type}>"
    return f"ARRAY<{kind}>" if column.mode == "REPEATED" else kind


def row_of_nulls(schema: Iterable[bigquery.SchemaField]) -> str:
    return f"SELECT {', '.join(f'CAST(NULL AS {type_of(column)}) AS {identifier(column.name)}' for column in schema)}"


def _spellings(resource: ResourceId) -> str:
    """A pattern for an id, however it is quoted."""
    return "`?" + r"`?\.`?".join(map(re.escape, (resource.project, resource.dataset, resource.name))) + r"(?![\w*-])`?"


def _with_dates(sql: str, start: date, end: date) -> str:
    dates = {"start_date": literal(start), "end_date": literal(end)}
    for match in reversed(list(_ARGUMENT.finditer(code_of(sql)))):
        if match[1]:
            sql = sql[: match.start()] + dates[match[1].lower()] + sql[match.end() :]
    return sql


@dataclass(frozen=True)
class Probe:
    """Makes dry runs in one region, as if the plan's earlier steps had been taken."""

    client: bigquery.Client
    routines: Mapping[str, Routine]
    """Those that the plan will write first, callees first. Scalar functions are declared as temporary ones."""
    tables: dict[str, str | None] = field(default_factory=dict)
    """Those that do not exist yet, each with a SELECT of the same columns if one is known."""

    def missing_tables(self, sql: str) -> list[str]:
        return sorted(tables_named(sql) & self.tables.keys())

    def query(self, sql: str, start: date, end: date) -> str | None:
        """The SQL as a query that BigQuery can check now; None if that has to wait for the deploy."""
        functions: list[Routine] = []
        needed = tables_named(sql)
        for name, routine in reversed(list(self.routines.items())):
            if name in needed:
                functions.insert(0, routine)
                needed |= tables_named(routine.ddl)
        stand_ins = {name: self.tables[name] for name in self.missing_tables(sql)}
        if None in stand_ins.values() or not all(f.ddl.startswith(_SCALAR_FUNCTION) for f in functions):
            return None
        declarations = (f"CREATE TEMP FUNCTION{f.ddl.removeprefix(_SCALAR_FUNCTION).rstrip(';')};\n" for f in functions)
        text = "".join(declarations) + _with_dates(sql, start, end)
        for function in functions:
            text = re.sub(_spellings(function.id), f"bqtools_{function.id.name}", text)
        for name, select in stand_ins.items():
            table, subquery = ResourceId.parse(name), f"({select}\n)".replace("\\", r"\\")
            # A table's name is its alias unless it is given another.
            text = re.sub(f"{_spellings(table)}(?={_NO_ALIAS})", f"{subquery} AS `{table.name}`", text, flags=re.I)
            text = re.sub(_spellings(table), subquery, text)
        return text

    def run(self, query: str) -> bigquery.QueryJob:
        return dry_run(self.client, query)


def fault_in(query: str, error: GoogleAPICallError) -> str:
    """BigQuery's message, with the line that it points at in place of a position in text that the user never saw."""
    message, lines = message_of(error), query.splitlines()
    position = re.search(r" at \[(\d+):\d+\]", message)
    if not position or int(position[1]) > len(lines):
        return message
    return f"{message.replace(position[0], '')}\n    {lines[int(position[1]) - 1].strip()[:200]}"
