"""`FULL UNION ALL BY NAME`, which DuckDB spells without FULL."""

from local_bigquery.sql.rules import NODE_RULES
from local_bigquery.sql.translate import Context
from sqlglot import exp


def full_union(node: exp.Expression, _: Context) -> exp.Expression:
    if isinstance(node, exp.Union) and node.args.get("by_name") and node.side == "FULL":
        node.set("side", None)
        node.set("kind", None)
    return node


def install() -> None:
    NODE_RULES.append(full_union)
