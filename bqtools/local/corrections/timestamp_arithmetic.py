"""Add to timestamps and subtract them without a zone.

The results are the same, since DuckDB's zone is UTC. But DuckDB keeps no plan that has arithmetic in a zone.
"""

from local_bigquery.sql.rules import STATEMENT_RULES, typing
from sqlglot import exp

from bqtools.local import prepared
from bqtools.local.corrections import offline
from bqtools.local.scope import Scope
from bqtools.local.types import Node

ZONED, PLAIN = exp.DType.TIMESTAMPTZ, exp.DType.TIMESTAMP


def _cast(node: Node, *kinds: exp.DType) -> None:
    for kind in kinds:
        cast = node.replace(exp.Cast(to=exp.DataType(this=kind)))
        cast.set("this", node)
        node = cast


def _without_zone(tree: Node, scope: Scope) -> Node:
    for shift in list[Node](tree.find_all(exp.TimestampAdd, exp.TimestampSub)):
        if typing.kind(shift.this) == ZONED:
            _cast(shift.this, ZONED, PLAIN)
            _cast(shift, ZONED)
    # By now, TIMESTAMP_DIFF is DuckDB's date_sub(unit, start, end).
    for call in list[Node](tree.find_all(exp.Anonymous)):
        if call.name == "date_sub" and ZONED in map(typing.kind, call.expressions):
            for operand in call.expressions[1:]:
                _cast(operand, ZONED, PLAIN)
    return tree


def install() -> None:
    offline.ON_CONNECT.append(lambda connection: connection.execute(prepared.MACRO))
    STATEMENT_RULES.append(_without_zone)
