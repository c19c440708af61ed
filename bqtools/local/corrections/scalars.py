"""Scalar functions and operators that gave a wrong answer without an error."""

import functools
import re
from typing import Any

from local_bigquery import errors
from local_bigquery.sql import native
from local_bigquery.sql.dialect import DuckDBDialect, macro
from local_bigquery.sql.rules import NODE_RULES, safe, typing
from publicsuffixlist import PublicSuffixList
from sqlglot import exp

from bqtools.local import plans
from bqtools.local.corrections import offline
from bqtools.local.patching import wrap
from bqtools.local.scope import Scope
from bqtools.local.types import Node

MACROS = r"""
CREATE MACRO _if_spelled(x, pattern) AS list_transform([x], lambda _x: CASE
    WHEN typeof(_x) <> 'VARCHAR' THEN _x
    WHEN regexp_full_match(CAST(_x AS VARCHAR), pattern) THEN _x
END)[1];
CREATE MACRO _whole_number(x) AS bq.main._if_spelled(x, '\s*[+-]?(\d+|0[xX][0-9a-fA-F]+)\s*');
CREATE MACRO _checked_whole_number(x) AS list_transform(
    [x], lambda _y: coalesce(bq.main._whole_number(_y), _raise('Bad int64 value: ' || _y))
)[1];
CREATE MACRO _plus(a DATE, b BIGINT) AS a + CAST(b AS INTEGER), (a, b) AS a + b;
CREATE MACRO _minus(a DATE, b BIGINT) AS a - CAST(b AS INTEGER), (a, b) AS a - b;
CREATE MACRO _add(a, b) AS list_transform([row(a, b)], lambda _p: bq.main._plus(_p[1], _p[2]))[1];
CREATE MACRO _sub(a, b) AS list_transform([row(a, b)], lambda _p: bq.main._minus(_p[1], _p[2]))[1];
CREATE MACRO _wide(x) AS coalesce(x, CAST(NULL AS BIGINT));
CREATE MACRO _within_int64(x) AS list_transform([x], lambda _n: CASE
    WHEN typeof(_n) <> 'HUGEINT' OR TRY_CAST(_n AS BIGINT) IS NOT NULL THEN _n
END)[1];
CREATE MACRO safe_add(a, b) AS bq.main._within_int64(
    list_transform([row(a, b)], lambda _p: TRY(bq.main._wide(_p[1]) + _p[2]))[1]
);
CREATE MACRO safe_subtract(a, b) AS bq.main._within_int64(
    list_transform([row(a, b)], lambda _p: TRY(bq.main._wide(_p[1]) - _p[2]))[1]
);
CREATE MACRO safe_multiply(a, b) AS bq.main._within_int64(
    list_transform([row(a, b)], lambda _p: TRY(bq.main._wide(_p[1]) * _p[2]))[1]
);
CREATE MACRO safe_negate(a) AS bq.main.safe_multiply(a, -1);
CREATE MACRO _known_zone(name) AS CASE WHEN _is_zone(name) THEN name END;
CREATE MACRO _text(x) AS CASE typeof(x)
    WHEN 'DOUBLE' THEN regexp_replace(CAST(x AS VARCHAR), '\.0$', '')
    WHEN 'DECIMAL(38,9)' THEN regexp_replace(CAST(x AS VARCHAR), '\.?0+$', '')
    WHEN 'BLOB' THEN decode(CAST(CAST(x AS VARCHAR) AS BLOB))
    ELSE CAST(x AS VARCHAR)
END;
CREATE MACRO _text_once(x) AS list_transform([x], lambda _x: bq.main._text(_x))[1];
CREATE MACRO error(message) AS _raise(coalesce(message, 'ERROR() was called with NULL'));
CREATE MACRO _net_public_suffix(url) AS _domain(bq.main._net_host(url), 0);
CREATE MACRO _net_reg_domain(url) AS _domain(bq.main._net_host(url), 1);
"""
UNKNOWN = (None, exp.DataType.Type.UNKNOWN)
SPELLINGS = {exp.DataType.Type.DATE: r"\s*\d{1,4}-\d\d?-\d\d?\s*", exp.DataType.Type.BOOLEAN: "(?i)true|false"}
NUMERIC = (exp.DataType.Type.DECIMAL,)
RAISED = re.compile(r"executing the UDF: \w+: (.*?)(?:\n\nAt:\n.*)?$", re.DOTALL)


@functools.cache
def _suffixes() -> Any:
    return PublicSuffixList(only_icann=True, accept_unknown=False)


def _domain(host: str | None, more_labels: int) -> str | None:
    suffix = host and _suffixes().publicsuffix(host)
    labels, count = (host or "").removesuffix(".").split("."), (suffix or "").count(".") + 1 + more_labels
    return ".".join(labels[-count:]) if suffix and len(labels) >= count else None


def _text_to_integer(node: Node, scope: Scope) -> Node:
    to_integer = isinstance(node, exp.Cast) and node.to.is_type("bigint") and not node.meta.get("declared")
    if to_integer and typing.kind(node.this) in (*typing.TEXT, *UNKNOWN) and not node.this.is_number:
        name = "_whole_number" if isinstance(node, exp.TryCast) else "_checked_whole_number"
        node.set("this", macro(name, node.this))
    return node


def _mark_casts(tree: Node, scope: Scope) -> None:
    for cast in tree.find_all(exp.Cast):
        if cast.to.is_type(*typing.TEXT) and not cast.args.get("format"):
            cast.meta["written"] = True


def _untyped_to_text(node: Node, scope: Scope) -> Node:
    """A number has no trailing zeros and bytes are UTF-8, also where only DuckDB knows the type."""
    if isinstance(node, exp.Cast) and node.meta.get("written") and typing.kind(node.this) in (*UNKNOWN, *NUMERIC):
        node.set("this", macro("_text" if isinstance(node.this, exp.Column) else "_text_once", node.this))
    return node


def _datetime_in_zone(node: Node, scope: Scope) -> Node:
    if not isinstance(node, exp.Datetime) or not node.expression:
        return node
    if typing.kind(node.this) == exp.DataType.Type.TIMESTAMPTZ or typing.kind(node.expression) in typing.TEXT:
        return exp.Anonymous(this="timezone", expressions=[node.expression, node.this])
    return node


def _safe_cast_of_text(node: Node, scope: Scope) -> Node:
    pattern = isinstance(node, exp.TryCast) and SPELLINGS.get(node.to.this)
    if pattern and typing.kind(node.this) in (*typing.TEXT, *UNKNOWN):
        node.set("this", macro("_if_spelled", node.this, exp.Literal.string(pattern)))
    return node


def _not_a_number(node: Node, scope: Scope) -> Node:
    """NaN is neither equal to, less than nor greater than anything."""
    if type(node) not in typing.COMPARISONS or isinstance(node.parent, exp.Update):
        return node
    floats = [side for side in (node.left, node.right) if typing.kind(side) in typing.FLOATS]
    for side in [side.copy() for side in floats if not typing._float_literal(side)]:
        is_nan = exp.Anonymous(this="isnan", expressions=[side])
        node = exp.If(this=is_nan, true=exp.convert(isinstance(node.find(*typing.COMPARISONS), exp.NEQ)), false=node)
    return node


def _days(node: Node, scope: Scope) -> Node:
    """Where it is not known whether days are being added to a date, let DuckDB decide."""
    if not isinstance(node, exp.Add | exp.Sub) or isinstance(node.right, exp.Interval) or node.left.name == "_i":
        return node
    left, right = typing.kind(node.left), typing.kind(node.right)
    may_be_date = left in UNKNOWN and not isinstance(node.left, exp.Literal | exp.Mul | exp.Div | exp.Add | exp.Sub)
    if may_be_date or (left == exp.DataType.Type.DATE and right in UNKNOWN):
        return macro(f"_{node.key}", node.left, node.right)
    return node


def _safe_zones(tree: Node, scope: Scope) -> None:
    """SAFE gives NULL for an unknown time zone, an error that DuckDB's TRY lets through."""
    for call in tree.find_all(exp.SafeFunc):
        if (zone := call.this.args.get("zone")) and not zone.name.startswith(("+", "-")):
            call.this.set("zone", macro("_known_zone", zone))


def _substring(node: Node, scope: Scope) -> Node:
    """A position before the start counts as the start."""
    if isinstance(node, exp.Substring) and node.args["start"].name == "0":
        node.set("start", exp.convert(1))
    return node


def _parse_time(generator: Any, node: Node) -> str:
    """sqlglot parses its own output for these again, in a dialect that cannot read all of it: hide the operand."""
    operand = generator.sql(node, "this")
    node.set("this", exp.column("_operand"))
    return str(getattr(generator, f"{node.key}_sql")(node).replace("_operand", f"({operand})"))


def _safe_function(original: Any, node: Node, scope: Scope) -> Node:
    """The engine passes the arguments in a lambda's `s`, which a column of that name would hide."""
    result = original(node, scope)
    if result is not node and (function := result.find(exp.Lambda)):
        function.set("expressions", [exp.to_identifier("_safe")])
        for column in function.find_all(exp.Column):
            column.set("table", exp.to_identifier("_safe"))
    return result


def _whole_message(original: Any, error: Exception, *rest: Any) -> Any:
    match = RAISED.search(str(error))
    return errors.BigQueryError("invalidQuery", match[1]) if match else original(error, *rest)


def install() -> None:
    offline.add_function("_domain", _domain, ["VARCHAR", "INTEGER"], "VARCHAR")
    offline.add_function("_is_zone", lambda name: name in native.ZONES, ["VARCHAR"], "BOOLEAN")
    plans.SOURCE_RULES.append(_safe_zones)
    plans.SOURCE_RULES.insert(0, _mark_casts)
    DuckDBDialect.Generator.TRANSFORMS |= dict.fromkeys([exp.StrToDate, exp.StrToTime, exp.ParseDatetime], _parse_time)
    offline.MACROS.append(MACROS)
    NODE_RULES.extend(
        [_text_to_integer, _untyped_to_text, _datetime_in_zone, _safe_cast_of_text, _not_a_number, _days, _substring]
    )
    unknown = re.compile(r'Column "(?P<name>[^"]+)" referenced that exists in the SELECT clause')
    errors.DUCKDB_ERRORS.append((unknown, "invalidQuery", "Unrecognized name: {name}"))
    wrap(safe, "safe_function", _safe_function)
    wrap(errors, "from_duckdb", _whole_message)
