"""The SQL of the assertions that need no file: `unique`, `not_null` and `accepted_values`."""

import hashlib
import re
from collections.abc import Collection, Iterable

from bqtools.config.date_columns import UNKNOWN_DATE, DateColumn
from bqtools.config.model import AssertionConfig
from bqtools.library.options import DestinationTableOptions
from bqtools.sql import ResourceId, identifier, literal

_LONGEST_NAME = 60
_PARTITION_COLUMN = re.compile(r"\s*(?:(?P<function>\w+)\s*\(\s*)?`?(?P<column>[^`\\,()]+)")


def check_name(assertion: AssertionConfig, taken: Collection[str]) -> str:
    """Such as `assert_unique_order_id`."""
    name = "_".join([assertion.rule, *map(_plain, assertion.columns)])
    if len(name) > _LONGEST_NAME:
        name = f"{name[:_LONGEST_NAME]}_{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    return _unused(f"assert_{name}", taken)


def whole_sql(assertion: AssertionConfig, table: ResourceId, options: DestinationTableOptions) -> str:
    """For a table or a view. Someone may have made the table require a partition filter, whatever the options say."""
    return _offending_rows(assertion, table, None, _every_partition(options.partition_expression or ""))


def _every_partition(expression: str) -> str:
    """A WHERE that every row passes. A string literal compares with a DATE, a DATETIME and a TIMESTAMP alike."""
    if (match := _PARTITION_COLUMN.match(expression)) is None:
        return ""
    column = f"bqtools_row.{identifier(match['column'].strip())}"
    least = -(2**63) if (match["function"] or "").upper() == "RANGE_BUCKET" else "'0001-01-01'"
    return f" WHERE {column} >= {least} OR {column} IS NULL"


def dated_sql(assertion: AssertionConfig, table: ResourceId, date: DateColumn | None) -> str:
    """Each date is judged alone, and named in a column called like the partition column, as `run_flow` wants it."""
    return _offending_rows(assertion, table, date) if date else f"SELECT {UNKNOWN_DATE} AS problem"


def _offending_rows(assertion: AssertionConfig, table: ResourceId, date: DateColumn | None, where: str = "") -> str:
    """The inner SELECT renames what it reads, since a column called `start_date` would hide the argument."""
    values = {f"bqtools_{number}": column for number, column in enumerate(assertion.columns, start=1)}
    read = [f"bqtools_row.{_path(column)} AS {value}" for value, column in values.items()]
    shown: dict[str, str] = {}
    conditions = [f"({' OR '.join(_suspect(assertion, value, column) for value, column in values.items())})"]
    if date:
        read.insert(0, f"bqtools_row.{identifier(date.name)} AS {date.alias}")
        shown[date.name] = date.day(date.alias)
        conditions.insert(0, date.in_range(date.alias))
    for value, column in values.items():
        shown[_unused(_plain(column), shown)] = f"ANY_VALUE({value})" if assertion.unique else value
    grouping = []
    if assertion.unique:
        # As JSON, ids that differ only in case stay apart under a collation too.
        keys = [*(["1"] if date else []), *(f"TO_JSON_STRING({value})" for value in values)]
        grouping = [f"GROUP BY {', '.join(keys)}", "HAVING COUNT(*) > 1"]
        shown[_unused("copies", shown)] = "COUNT(*)"
    return "\n".join(
        [
            f"SELECT {', '.join(f'{value} AS {identifier(name)}' for name, value in shown.items())}",
            f"FROM (SELECT {', '.join(read)} FROM {identifier(table)} AS bqtools_row{where})",
            f"WHERE {' AND '.join(conditions)}",
            *grouping,
        ]
    )


def _suspect(assertion: AssertionConfig, value: str, column: str) -> str:
    """The condition under which one column makes a row count."""
    if assertion.accepted_values:
        # With a NULL in its list, NOT IN would never hold.
        accepted = [literal(each) for each in assertion.accepted_values[column] if each is not None]
        return f"{value} NOT IN ({', '.join(accepted)})" if accepted else f"{value} IS NOT NULL"
    return f"{value} IS NOT NULL" if assertion.unique else f"{value} IS NULL"


def _path(column: str) -> str:
    return ".".join(map(identifier, column.split(".")))


def _plain(column: str) -> str:
    """A name that any routine and any result can have."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", column).strip("_")
    return name if name[:1].isalpha() else f"column_{name}".rstrip("_")


def _unused(name: str, taken: Iterable[str]) -> str:
    used = {each.lower() for each in taken}
    choices = [name, *(f"{name}_{number}" for number in range(2, len(used) + 2))]
    return next(choice for choice in choices if choice.lower() not in used)
