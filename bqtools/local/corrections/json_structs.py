"""Parse a JSON column once for a STRUCT that reads many values from it, not once for each."""

from collections import defaultdict

from local_bigquery.sql.rules import NODE_RULES
from local_bigquery.sql.translate import Context
from sqlglot import exp

VALUES = "_json_values_read"


def read_together(node: exp.Expression, _: Context) -> exp.Expression:
    if not isinstance(node, exp.Struct):
        return node
    reads = defaultdict(list)
    for member in node.expressions:
        call = member.expression if isinstance(member, exp.PropertyEQ) else None
        while isinstance(call, exp.Cast):
            call = call.this
        if isinstance(call, exp.Anonymous) and call.name == "bq.main._json_value":
            document, path = call.expressions
            if isinstance(path, exp.JSONPath) and isinstance(document.this, exp.Column):
                reads[document].append(call)
    calls = max(reads.values(), key=len, default=[])
    if len(calls) < 3 or node.find(exp.Select, exp.AggFunc, exp.Window) or isinstance(node.parent, exp.Cast):
        return node
    paths = exp.Array(expressions=[call.expressions[1].copy() for call in calls])
    values = exp.Anonymous(this="json_value", expressions=[calls[0].expressions[0].copy(), paths])
    for number, call in enumerate(calls, 1):
        value = exp.Anonymous(this="list_extract", expressions=[exp.var(VALUES), exp.Literal.number(number)])
        call.replace(exp.Anonymous(this="json_extract_string", expressions=[value, exp.Literal.string("$")]))
    bound = exp.Lambda(this=node.copy(), expressions=[exp.var(VALUES)])
    structs = exp.Anonymous(this="list_transform", expressions=[exp.Array(expressions=[values]), bound])
    return exp.Anonymous(this="list_extract", expressions=[structs, exp.Literal.number(1)])


def install() -> None:
    NODE_RULES.append(read_together)
