"""SAFE.PARSE_TIMESTAMP gives NULL for text that does not match its format."""

from local_bigquery.sql.rules import STATEMENT_RULES
from local_bigquery.sql.translate import Context
from sqlglot import exp


def _parse_safely(tree: exp.Expression, _: Context) -> exp.Expression:
    """The engine's own SAFE would guard only the change of time zone that it puts around the parsing."""
    for parsing in tree.find_all(exp.StrToTime):
        if isinstance(parsing.parent, exp.SafeFunc):
            parsing.set("safe", True)
    return tree


def install() -> None:
    STATEMENT_RULES.insert(0, _parse_safely)
