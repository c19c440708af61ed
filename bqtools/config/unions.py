"""`union`: which flows are its members, and its SQL."""

from collections.abc import Mapping
from dataclasses import dataclass

from bqtools.config.date_columns import UNKNOWN_DATE, DateColumn
from bqtools.config.flow import Flow
from bqtools.config.model import FlowConfig
from bqtools.config.selection import is_pattern, matching
from bqtools.errors import ConfigError
from bqtools.sql import ResourceId, identifier, literal
from bqtools.text import nearest
from bqtools.transform import Transform

Members = tuple[tuple[str, ResourceId], ...]
"""Each one's label and table."""


@dataclass(frozen=True)
class UnionTransform(Transform):
    members: Members = ()
    column: str | None = None
    """The column for the labels."""


def members_of(flow: Flow) -> Members:
    return flow.transform.members if isinstance(flow.transform, UnionTransform) else ()


def member_names(name: str, flows: Mapping[str, FlowConfig]) -> list[str]:
    """In the order in which they are written. A pattern takes no union, whose rows would then count twice."""
    written = flows[name]
    assert written.union
    members: list[str] = []
    for text in written.union.flows:
        if is_pattern(text):
            members += matching(text, [other for other, flow in flows.items() if not flow.union])
        elif text in flows:
            members.append(text)
        else:
            raise ConfigError(f"there is no flow `{text}`. {nearest(text, list(flows))}")
    for member in members:
        if written.kind == "incremental" and flows[member].kind != "incremental":
            fix = "leave it out, or give the union `kind: table` or `kind: view`"
            raise ConfigError(f"{member} is a {flows[member].kind}, which has no dates: {fix}")
    return list(dict.fromkeys(members))


def transform(members: Members, column: str | None, *, is_dated: bool) -> Transform:
    """A dated one still lacks its date column. Its first member is its source."""
    sql = dated_sql(members, column, None) if is_dated else _united(members, column, "* FROM {table}")
    others = [str(table) for _, table in members[1:]]
    options = {"additional_sources": others} if others and is_dated else {}
    return UnionTransform(sql, options, is_dated=is_dated, members=members, column=column)


def dated_sql(members: Members, column: str | None, date: DateColumn | None, *, hides_arguments: bool = False) -> str:
    """`hides_arguments` says that a member has a column called `start_date` or `end_date`."""
    if date is None:
        return _united(members, column, f"* FROM {{table}} WHERE {UNKNOWN_DATE}")
    value = f"bqtools_row.{identifier(date.name)}"
    if hides_arguments:
        rows = f"(SELECT bqtools_row AS bqtools_member, {value} AS {date.alias} FROM {{table}} AS bqtools_row)"
        return _united(members, column, f"bqtools_member.* FROM {rows} WHERE {date.in_range(date.alias)}")
    return _united(members, column, f"* FROM {{table}} AS bqtools_row WHERE {date.in_range(value)}")


def _united(members: Members, column: str | None, select: str) -> str:
    selects = []
    for label, table in members:
        labelled = f"{literal(label)} AS {identifier(column)}, " if column else ""
        selects.append(f"SELECT {labelled}{select.replace('{table}', identifier(table))}")
    return "\nFULL UNION ALL BY NAME\n".join(selects)
