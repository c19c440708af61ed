"""@@time_zone. DuckDB stays in UTC, and each function or cast that takes the default zone is given it."""

import re

from local_bigquery.errors import BigQueryError
from local_bigquery.sql.dialect import macro
from local_bigquery.sql.rules import NODE_RULES, typing
from sqlglot import exp

from bqtools.local import plans, sources
from bqtools.local.corrections import offline
from bqtools.local.scope import Scope
from bqtools.local.types import Node

NO_ZONE = r"\s*\d{4}-\d\d?-\d\d?([ T][\d:.]+)?\s*"
# Only DuckDB knows every type, so the macros choose by it. Each is called through a lambda, to evaluate x once.
MACROS = f"""
CREATE MACRO _civil(x TIMESTAMPTZ, zone) AS timezone(zone, x),
    (x TIMESTAMP, zone) AS x, (x DATE, zone) AS x, (x VARCHAR, zone) AS x, (x, zone) AS x;
CREATE MACRO _zoned_text(x TIMESTAMPTZ, zone) AS bq.main._timestamp_string(x, timezone(zone, x)),
    (x TIMESTAMP, zone) AS x, (x DATE, zone) AS x, (x VARCHAR, zone) AS x, (x, zone) AS x;
CREATE MACRO _instant(x, zone) AS CASE
    WHEN regexp_full_match(CAST(x AS VARCHAR), '{NO_ZONE}')
    THEN coalesce(CAST(timezone(zone, TRY_CAST(x AS TIMESTAMP)) AS VARCHAR), CAST(x AS VARCHAR))
    ELSE CAST(x AS VARCHAR)
END;
CREATE MACRO _literal_like(text, peer, zone) AS cast_to_type(
    CASE WHEN typeof(peer) = 'TIMESTAMP WITH TIME ZONE' THEN bq.main._instant(text, zone) ELSE text END, peer
);
"""
Type = exp.DataType.Type
CIVIL_TYPES = (Type.DATE, Type.TIMESTAMP, Type.DATETIME, Type.TIME)
TAKE_CIVIL_TIME = (exp.Date, exp.TsOrDsToDate, exp.TsOrDsToDatetime, exp.TsOrDsToTime, exp.DateTrunc, exp.DatetimeTrunc)
TAKE_TIMESTAMPS = (
    *(exp.TimestampAdd, exp.TimestampSub, exp.TimestampDiff, exp.TimestampTrunc, exp.TsOrDsToTimestamp),
    *(exp.UnixSeconds, exp.UnixMillis, exp.UnixMicros, exp.GenerateTimestampArray),
)
UNIFY_TYPES = (exp.Predicate, exp.Coalesce, exp.Nullif, exp.Greatest, exp.Least, exp.If, exp.Array)


def _convert(owner: Node, key: str, name: str, zone: str) -> None:
    each = exp.Lambda(this=macro(name, plans.raw("_z"), exp.convert(zone)), expressions=[exp.to_identifier("_z")])
    values = exp.Anonymous(this="list_value", expressions=[owner.args[key]])
    converted = exp.Anonymous(this="list_transform", expressions=[values, each])
    owner.set(key, exp.Anonymous(this="list_extract", expressions=[converted, exp.convert(1)]))


def _coerce_literal(literal: Node, zone: str) -> None:
    """Have a string that may stand for a timestamp read in the zone."""
    parent: Node = literal.parent
    takes_timestamp = isinstance(parent, TAKE_TIMESTAMPS)
    if isinstance(parent, sources.Call):
        takes_timestamp = parent.meta["definition"].arguments[literal.index][1] == "TIMESTAMP"
    if takes_timestamp:
        literal.replace(exp.cast(macro("_instant", literal.copy(), exp.convert(zone)), "TIMESTAMPTZ"))
    elif isinstance(parent, UNIFY_TYPES):
        peers = [node for node in parent.iter_expressions() if not isinstance(node, exp.Literal | exp.Null)]
        if peers := peers[isinstance(parent, exp.If) :]:
            peer: Node = peers[0].copy()
            if isinstance(peer, exp.Unnest):
                peer = exp.Anonymous(this="list_extract", expressions=[peer.expressions[0], exp.convert(1)])
            literal.replace(macro("_literal_like", literal.copy(), peer, exp.convert(zone)))
    elif isinstance(parent, exp.Tuple) or isinstance(parent.parent, exp.SetOperation):
        message = f"With @@time_zone set, the embedded engine needs a type before {literal.sql()}, such as DATE"
        raise BigQueryError("invalidQuery", message)


def _give_zone(tree: Node, scope: Scope) -> None:
    if (zone := scope.time_zone) == "UTC":
        return
    for node in reversed(list(tree.find_all(exp.Func, exp.Literal))):
        if isinstance(node, exp.Literal):
            if node.is_string and re.fullmatch(NO_ZONE, node.name):
                _coerce_literal(node, zone)
        elif node.args.get("zone") or node.meta.get("declared"):
            continue
        elif isinstance(node, exp.Cast) and node.args.get("format"):
            raise BigQueryError("invalidQuery", "With @@time_zone set, the embedded engine takes no CAST with FORMAT")
        elif isinstance(node, exp.Cast | exp.String):
            node.meta["zone"] = zone
        elif isinstance(node, exp.Timestamp):
            _convert(node, "this", "_instant", zone)
        elif isinstance(node, exp.TimestampTrunc | exp.StrToTime) or _formats_timestamp(node):
            node.set("zone", exp.convert(zone))
        elif isinstance(node, exp.Extract) and not isinstance(node.expression, exp.AtTimeZone):
            _convert(node, "expression", "_civil", zone)
        elif isinstance(node, TAKE_CIVIL_TIME):
            _convert(node, "this", "_civil", zone)


def _formats_timestamp(node: Node) -> bool:
    return isinstance(node, exp.TimeToStr) and isinstance(node.this, exp.TsOrDsToTimestamp)


def _cast_in_zone(node: Node, scope: Scope) -> Node:
    """Casts come later than functions, when types are known: other rules need their operands as they were."""
    if not isinstance(node, exp.Cast | exp.String) or not (zone := node.meta.get("zone")):
        return node
    may_be_timestamp = typing.kind(node.this) in (Type.TIMESTAMPTZ, Type.UNKNOWN, None)
    if isinstance(node, exp.Cast) and node.to.is_type(Type.TIMESTAMPTZ):
        _convert(node, "this", "_instant", zone)
    elif may_be_timestamp and (isinstance(node, exp.String) or node.to.is_type(*typing.TEXT)):
        _convert(node, "this", "_zoned_text", zone)
    elif may_be_timestamp and isinstance(node, exp.Cast) and node.to.is_type(*CIVIL_TYPES):
        _convert(node, "this", "_civil", zone)
    return node


def install() -> None:
    offline.MACROS.append(MACROS)
    plans.SOURCE_RULES.append(_give_zone)
    NODE_RULES.insert(0, _cast_in_zone)
