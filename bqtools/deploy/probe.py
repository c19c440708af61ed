"""Check SQL against BigQuery with a dry run, even though some of what it reads is not deployed yet."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date

from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.sql import ResourceId, literal
from bqtools.sql.routine import Routine
from bqtools.sql.scan import code_of, tables_named

_ARGUMENT = re.compile(r"(?:`[^`]*`|\bAS\s+\w+|[.@]\w+)|\b(start_date|end_date)\b(?!\s*=>)", re.IGNORECASE)
_NO_ALIAS = (
    r"\s*(?:$|[),]|(?:WHERE|JOIN|LEFT|RIGHT|FULL|INNER|CROSS|ON|USING|GROUP|QUALIFY|WINDOW|ORDER|LIMIT|UNION"
    r"|INTERSECT|EXCEPT)\b)"
)
_SCALAR_FUNCTION = "CREATE OR REPLACE FUNCTION"


def _spellings(resource: ResourceId) -> str:
    """A pattern for an id, however it is quoted."""
    return "`?" + r"`?\.`?".join(map(re.escape, (resource.project, resource.dataset, resource.name))) + r"(?![\w*-])`?"


def _with_dates(sql: str, start: date, end: date) -> str:
    dates = {"start_date": literal(start), "end_date": literal(end)}
    for match in reversed(list(_ARGUMENT.finditer(code_of(sql)))):
        if match[1]:
            sql = sql[: match.start()] + dates[match[1].lower()] + sql[match.end() :]
    return sql


def _as_temporary(function: Routine) -> str:
    """BigQuery refuses a description on a temporary function."""
    rest = function.ddl.removeprefix(_SCALAR_FUNCTION).rstrip(";")
    rest = rest.replace(f"OPTIONS (description = {literal(function.description)})", "")
    return f"CREATE TEMP FUNCTION{rest};\n"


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
        text = "".join(map(_as_temporary, functions)) + _with_dates(sql, start, end)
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
