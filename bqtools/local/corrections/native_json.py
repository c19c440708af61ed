"""Let DuckDB write the JSON of plain structs and arrays itself, which is many times faster than Python.

A value whose type or text DuckDB would write unlike BigQuery still goes to the Python function.
"""

from local_bigquery.sql.dialect import macro
from local_bigquery.sql.rules import NODE_RULES
from local_bigquery.sql.translate import Context
from sqlglot import exp

from bqtools.local.corrections import offline

# The three patterns: types with encodings of their own; wide, tiny and special numbers and escaped control
# characters; a string, which is kept, or a whole float, which loses its `.0`.
MACROS = r"""
CREATE MACRO _json_text(x) AS CAST(to_json(x) AS VARCHAR);
CREATE MACRO _needs_python(x, text) AS text IS NULL
    OR regexp_matches(typeof(x), '^[^S].*[^\]]$|BLOB|TIME|DECIMAL|INTERVAL|HUGEINT|TUPLE|STRUCT\("?[A-Z_]')
    OR regexp_matches(text, '[:,\[]-?(9\d{15}|\d{17}|0\.0000|[\d.]+e|NaN|Infinity)|\\u');
CREATE MACRO _whole_floats(text) AS CASE
    WHEN regexp_matches(text, '\.0[,}\]]') THEN regexp_replace(text, '("(?:[^"\\]|\\.)*")|\.0\b', '\1', 'g') ELSE text
END;
CREATE MACRO _native_json(x) AS list_transform([bq.main._json_text(x)], lambda _text: CASE
    WHEN bq.main._needs_python(x, _text) THEN NULL ELSE bq.main._whole_floats(_text)
END)[1];
"""


def _is_cheap(node: exp.Expression) -> bool:
    """The argument is written twice, so it must be a column or a struct of columns."""
    if isinstance(node, exp.Struct):
        return all(isinstance(member, exp.PropertyEQ) and _is_cheap(member.expression) for member in node.expressions)
    return isinstance(node, exp.Column | exp.TableColumn)


def native_first(node: exp.Expression, _: Context) -> exp.Expression:
    if not (isinstance(node, exp.Anonymous) and node.name == "bq.main._python"):
        return node
    name, _safe, row = node.expressions
    if name.name not in ("to_json", "to_json_string") or len(row.expressions) > 1 or not _is_cheap(row.expressions[0]):
        return node
    text: exp.Expression = macro("_native_json", row.expressions[0].copy())
    if name.name == "to_json":
        text = exp.Anonymous(this="json_normalize", expressions=[text])
    return exp.Coalesce(this=text, expressions=[node.copy()])


def install() -> None:
    offline.MACROS.append(MACROS)
    NODE_RULES.append(native_first)
