"""What BigQuery and the library ask of a destination's columns.

The library applies these rules in procedures, which cannot be called before they are deployed. So they stand here too,
and tests/deploy/test_plan_refusals.py holds the two to the same answers.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from google.cloud import bigquery

from bqtools.cloud.schemas import type_of
from bqtools.sql import identifier
from bqtools.text import nearest

Columns = Sequence[bigquery.SchemaField]

_TIME_TYPES = ("DATE", "DATETIME", "TIMESTAMP")
_CLUSTERING_TYPES = (*_TIME_TYPES, "BIGNUMERIC", "BOOL", "GEOGRAPHY", "INT64", "NUMERIC", "RANGE", "STRING")
_BY_DAY = re.compile(r"^\s*(?:DATE\s*\(([^,]*)\)|\w+_TRUNC\s*\(([^,]*),\s*DAY\s*\))\s*$", re.IGNORECASE)
_ANY_PARTITION = re.compile(r"\s*(?:(\w+)\s*\(\s*([^,()]+?)\s*(?:,\s*(.+?)\s*)?\)|([^,()]+?))\s*", re.DOTALL)
_TIME_PARTITIONING = re.compile(r"(DATE)?\(\)|(DATE|DATETIME|TIMESTAMP)_TRUNC\((HOUR|DAY|MONTH|YEAR)\)")
_RANGE_PARTITIONING = re.compile(r"RANGE_BUCKET\(GENERATE_ARRAY\(-?\d+,-?\d+(,\d+)?\)\)")
_RESERVED = ("_TABLE_", "_FILE_", "_PARTITION", "_ROW_TIMESTAMP", "__ROOT__", "_COLIDENTIFIER")
_LABEL_TEXT = r"(?:[^\WA-Z]|-)"


def day_column(table: bigquery.Table) -> str | None:
    """The column on which the table is partitioned by day."""
    layout = table.time_partitioning
    return layout.field if layout and layout.type_ == "DAY" else None


def chosen_column(table_options: Mapping[str, Any]) -> str | None:
    """The column that `partition_expression` names. Of an expression that is not by day, that is all of it."""
    expression = table_options.get("partition_expression")
    return expression and _BY_DAY.sub(r"\1\2", expression).strip("` ")


def partition_problem(columns: Columns, table_options: Mapping[str, Any], table: bigquery.Table | None) -> str | None:
    times = {column.name: type_of(column) for column in columns if type_of(column) in _TIME_TYPES}
    name = chosen_column(table_options) or (table and day_column(table))
    if sum(each.lower() == name.lower() if name else kind == "DATE" for each, kind in times.items()) == 1:
        return None
    cause = f"the table cannot be partitioned by day on `{table_options.get('partition_expression') or name}`"
    return (
        f"{cause if name else 'it is unclear which column to partition the table on'}. Set partition_expression in "
        "destination_table_options to a DATE column of the transform, or to DATE(column). "
        + (f"Its date and time columns are: {', '.join(times)}." if times else "It has no such column: return one.")
    )


def planned_partitioning(table_options: Mapping[str, Any]) -> Literal["time", "range"] | None:
    """Of a `kind: table`."""
    if not (expression := table_options.get("partition_expression")):
        return None
    return "range" if expression.strip().upper().startswith("RANGE_BUCKET") else "time"


def any_partition_problem(columns: Columns, table_options: Mapping[str, Any]) -> str | None:
    """A `kind: table` may be partitioned in any way that BigQuery offers for a column, or not at all."""
    expression, partitioning = table_options.get("partition_expression"), planned_partitioning(table_options)
    if table_options.get("partition_expiration_days") and partitioning != "time":
        return "partition_expiration_days needs a table that is partitioned by time: set partition_expression."
    if not expression:
        needs_one = table_options.get("require_partition_filter")
        return "require_partition_filter needs a partitioned table: set partition_expression." if needs_one else None
    if match := _ANY_PARTITION.fullmatch(expression):
        name = (match[2] or match[4]).strip("`").lower()
        kind = next((type_of(column) for column in columns if column.name.lower() == name), None)
        # The expression without its column.
        outline = re.sub(r"\s", "", f"{match[1] or ''}({match[3] or ''})").upper()
        if kind == "INT64" and _RANGE_PARTITIONING.fullmatch(outline):
            return None
        if kind in _TIME_TYPES and _TIME_PARTITIONING.fullmatch(outline) and not (kind == "DATE" and "HOUR" in outline):
            return None
    usable = [f"{each.name} ({type_of(each)})" for each in columns if type_of(each) in (*_TIME_TYPES, "INT64")]
    return (
        f"the table cannot be partitioned on `{expression}`. Set partition_expression to a DATE column, DATE(column), "
        "a DATE_TRUNC, DATETIME_TRUNC or TIMESTAMP_TRUNC of a column, or RANGE_BUCKET(column, "
        f"GENERATE_ARRAY(0, 100, 10)). Of such columns, the transform has {', '.join(usable) or 'none'}."
    )


def description_problems(columns: Columns, described: Sequence[str]) -> Iterator[str]:
    names = [column.name for column in columns]
    for name in described:
        if name not in names:
            yield f"column_descriptions names `{name}`, which the transform does not return. {nearest(name, names)}"


def option_problems(columns: Columns, table_options: Mapping[str, Any]) -> Iterator[str]:
    types = {column.name.lower(): type_of(column) for column in columns}
    clustering = [name.lower() for name in table_options.get("clustering_column_list") or []]
    for name in dict.fromkeys(clustering):
        if name not in types:
            yield f"clustering_column_list names `{name}`, which the transform does not return: choose another column."
        elif types[name].partition("<")[0] not in _CLUSTERING_TYPES:
            yield f"BigQuery cannot cluster on `{name}`, which is {types[name]}: take it out of clustering_column_list."
        elif clustering.count(name) > 1:
            yield f"clustering_column_list names `{name}` twice: name it once."
    for key, value in (table_options.get("labels") or {}).items():
        if not re.fullmatch(rf"[^\W\d_A-Z]{_LABEL_TEXT}{{0,62}}", key) or not re.fullmatch(f"{_LABEL_TEXT}*", value):
            yield (
                f"BigQuery refuses the label `{key}: {value}`. Use up to 63 lower-case letters, digits, `_` and `-`, "
                "and start the key with a letter."
            )


def name_problems(columns: Columns) -> Iterator[str]:
    for column in columns:
        if column.name.upper().startswith(_RESERVED):
            yield f"BigQuery keeps names such as `{column.name}` for itself: give that column another."


def made_up_names(columns: Columns) -> dict[str, str]:
    """The names that a query's result would give to columns without one of their own, each with its problem."""
    names = [column.name.lower() for column in columns]
    found = {}
    for number, name in enumerate(names, start=1):
        stem = re.sub(r"_\d+$", "", name)
        if re.fullmatch(r"f\d+_", name):
            found[name] = f"column {number} of the transform has no name: give it one with AS."
        elif stem in names[: number - 1]:
            found[name] = f"the transform returns the column `{stem}` twice: remove or rename one."
    return found


@dataclass
class Difference:
    """How a transform's columns differ from a table's, by name. A field of a struct is `column.field`."""

    added: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    retyped: list[str] = field(default_factory=list)

    @classmethod
    def between(cls, old: Columns, new: Columns) -> "Difference":
        difference = cls()
        difference._compare(old, new, "")
        return difference

    def _compare(self, old: Columns, new: Columns, prefix: str) -> None:
        left = {column.name.lower(): column for column in old}
        for column in new:
            before = left.pop(column.name.lower(), None)
            if before is None:
                self.added.append(prefix + column.name)
            elif before.fields and column.fields and (before.mode == "REPEATED") == (column.mode == "REPEATED"):
                self._compare(before.fields, column.fields, f"{prefix}{column.name}.")
            elif type_of(before).lower() != type_of(column).lower():
                self.retyped.append(prefix + column.name)
        self.dropped += [prefix + column.name for column in left.values()]

    def __bool__(self) -> bool:
        return bool(self.added or self.dropped or self.retyped)

    def misfits(self, policy: str) -> list[str]:
        """What keeps the rows out of the table under this `on_schema_change`, until a `full` run."""
        parts = {
            "changes the type of": self.retyped,
            "adds": [path for path in self.added if "." in path or policy == "fail"],
            "no longer gives": self.dropped if policy == "fail" else [],
        }
        return [f"{verb} {', '.join(paths)}" for verb, paths in parts.items() if paths]


def select_as(table: bigquery.Table, columns: Columns) -> str:
    """A SELECT that reads the table as if it had these columns. Those that it lacks are NULL."""
    live = {column.name.lower(): type_of(column) for column in table.schema}
    items = (
        ("" if live.get(each.name.lower()) == type_of(each) else f"CAST(NULL AS {type_of(each)}) AS ")
        + identifier(each.name)
        for each in columns
    )
    return f"SELECT {', '.join(items)} FROM {identifier(table.reference)}"
