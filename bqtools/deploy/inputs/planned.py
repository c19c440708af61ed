"""The project's own tables as a deploy will leave them, so that a first deploy finds what the second does."""

import re
from collections.abc import Callable
from dataclasses import replace

from bqtools.config.flow import Flow
from bqtools.deploy.inputs.catalog import Table
from bqtools.deploy.inputs.facts import Relation, Value

_PARTITION = re.compile(r"\s*(?:(\w+)\s*\(\s*)?`?([^`,()]+?)`?\s*(?:[,)].*)?", re.DOTALL)
_LANDED = {"file_date": "DATE", "store": "STRING", "object_name": "STRING", "position": "INT64", "data": "STRING"}


def date_columns(result: Relation, flow: Flow) -> list[tuple[str, Value]]:
    """The columns of a transform's result on which its destination may be partitioned."""
    if partition := _partition(flow.destination_table_options.get("partition_expression")):
        return [(name, value) for name, value in result.columns if name.lower() == partition[0].lower()]
    return [(name, value) for name, value in result.columns if value.type == "DATE"]


def planned_table(live: Table, flow: Flow, result: Relation | None) -> Table:
    """A flow's destination, with the columns that its transform gives."""
    given = {name: value.type for name, value in result.columns} if result else {}
    if live.kind != "missing":
        known = {name.lower() for name in live.columns}
        return replace(live, columns={**live.columns, **{n: t for n, t in given.items() if n.lower() not in known}})
    dates = date_columns(result, flow) if result and flow.is_dated else []
    partition = _partition(flow.destination_table_options.get("partition_expression"))
    partition = partition or ((dates[0][0], "DATE") if len(dates) == 1 else None)
    return _unbuilt(live, given, partition, is_complete=result is not None and not result.open_scans)


def planned_view(live: Table, flow: Flow, *, is_deployed: bool) -> Table:
    """A flow's view. Its stored columns may be out of date, so they are left to its SQL."""
    if live.kind == "view" and not is_deployed:
        return Table(live.id, "view", sql=live.sql, modified=live.modified)
    return Table(live.id, "view", sql=flow.view_sql)


def made_source(live: Table, flow: Flow, sample_columns: Callable[[], dict[str, str | None]]) -> Table:
    """A source that the deploy creates if it is missing: sample data, or the table of landed files."""
    if live.kind != "missing":
        return live
    if flow.sample:
        columns = sample_columns()
        return _unbuilt(live, columns, _partition(flow.sample.partition_expression), is_complete=bool(columns))
    return _unbuilt(live, dict(_LANDED), ("file_date", "DATE"), is_complete=True)


def _unbuilt(
    live: Table, columns: dict[str, str | None], partition: tuple[str, str] | None, *, is_complete: bool
) -> Table:
    if partition is None:
        return Table(live.id, "table", columns, is_complete, is_dated=True)
    name = next((name for name in columns if name.lower() == partition[0].lower()), partition[0])
    return Table(
        live.id, "table", {**columns, name: columns.get(name) or partition[1]}, is_complete, True, name.lower()
    )


def _partition(expression: str | None) -> tuple[str, str] | None:
    """The column of a partition expression, and its likeliest type."""
    if (match := _PARTITION.fullmatch(expression or "")) is None:
        return None
    types = {"DATE": "TIMESTAMP", "TIMESTAMP_TRUNC": "TIMESTAMP", "DATETIME_TRUNC": "DATETIME"}
    return match[2], types.get((match[1] or "").upper(), "DATE")
