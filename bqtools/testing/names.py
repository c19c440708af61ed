"""The tables that SQL names. All the shards of a source go by one name, which ends in `_*`."""

import re
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError

from bqtools.library.shards import INFIXES
from bqtools.sql import ResourceId
from bqtools.testing.results import FlowError

_SOME_SHARDS = re.compile(rf"(?<=_)({'|'.join(INFIXES.values())})\d{{0,8}}\*$")
METADATA = re.compile(r"(?i)\bINFORMATION_SCHEMA\b|\.__TABLES")


@lru_cache(maxsize=1024)
def parsed(sql: str) -> exp.Expr:
    """Shared between tests, so never changed."""
    try:
        return sqlglot.parse_one(sql, "bigquery")
    except ParseError as error:
        [first, *_] = error.errors
        line = sql.splitlines()[first["line"] - 1].strip()[:200]
        raise FlowError(f"its SQL cannot be read near `{first['highlight']}`:\n    {line}") from error
    except SqlglotError as error:
        raise FlowError("its SQL cannot be read: look for a quote or a comment that is not closed") from error


def name_of(table: ResourceId) -> str:
    return f"{table}*" if table.is_sharded else str(table)


def table_of(written: str) -> str:
    """A wildcard such as `events_2026*` reads some of the shards of `events_*`."""
    return _SOME_SHARDS.sub("*", written, count=1)


def written_id(node: exp.Table, project: str) -> str | None:
    """None for a table function or an entry of WITH."""
    if not node.db or not isinstance(node.this, exp.Identifier):
        return None
    return f"{node.catalog or project}.{node.db}.{node.name}"


@lru_cache(maxsize=1024)
def ids_in(sql: str, project: str) -> tuple[str, ...]:
    """The tables and wildcards that a query reads, as it writes them."""
    tables = (node for node in parsed(sql).find_all(exp.Table) if not _is_array(node))
    return tuple(dict.fromkeys(filter(None, (written_id(node, project) for node in tables))))


def _is_array(node: exp.Table) -> bool:
    """`FROM orders.items` in a subquery, where `orders` is the alias of a table around it."""
    select = node.parent_select
    while select := select and select.parent_select:
        clauses = filter(None, [select.args.get("from_"), *(select.args.get("joins") or ())])
        others = (clause.this for clause in clauses if not any(each is node for each in clause.find_all(exp.Table)))
        if node.parts[0].name.lower() in (other.alias.lower() for other in others):
            return True
    return False
