"""BigQuery's limits on SQL text, scripts, descriptions and partitions. Those on values are in variable_sizes."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from local_bigquery.errors import BigQueryError
from local_bigquery.sql.dialect import AlterColumnOptions
from sqlglot import exp

MAX_SQL_CHARACTERS = 1024 * 1024
MAX_NESTING = 50
MAX_CHANGED_PARTITIONS = 4000
MAX_PARTITIONS = 10_000
MAX_TABLES_IN_TRANSACTION = 100
MAX_DESCRIPTION, MAX_COLUMN_DESCRIPTION = 16_384, 1024


def _hold(count: int, limit: int, message: str) -> None:
    if count > limit:
        raise BigQueryError("invalidQuery", message.format(count=count, limit=limit))


def check_text(sql: str) -> None:
    _hold(len(sql), MAX_SQL_CHARACTERS, "The query is too large. The maximum query length is {limit} characters.")


def check_nesting(statements: Iterable[Any], depth: int = 0) -> None:
    """Blocks, conditions and loops nest so deep in one script or procedure."""
    _hold(depth, MAX_NESTING, "Script statement nesting level exceeds the maximum allowed nesting level of {limit}")
    for statement in statements:
        if header := getattr(statement, "header", None):
            check_nesting(header.body)
        for body in filter(None, [statement.body, statement.otherwise, *(body for _, body in statement.branches)]):
            check_nesting(body, depth + 1)


def check_descriptions(ddl: exp.Expr) -> None:
    for option in ddl.find_all(exp.Property, exp.EQ):
        value = option.args.get("value") or option.args.get("expression")
        is_option = not option.find_ancestor(exp.Query) and option.this and option.name.lower() == "description"
        if is_option and isinstance(value, exp.Literal | exp.RawString):
            limit = (
                MAX_COLUMN_DESCRIPTION if option.find_ancestor(exp.ColumnDef, AlterColumnOptions) else MAX_DESCRIPTION
            )
            _hold(len(value.name), limit, "The description has {count} characters, but the maximum is {limit}")


def check_partitions(changed: Collection[object], count_all: Callable[[], int]) -> None:
    """`count_all` gives the partitions of the table after the change."""
    _hold(len(changed), MAX_CHANGED_PARTITIONS, "Too many partitions produced by query, allowed {limit}, got {count}")
    message = (
        "Resources exceeded during query execution: the table will have {count} partitions, exceeding limit {limit}"
    )
    _hold(count_all(), MAX_PARTITIONS, message)


def check_transaction(tables: Collection[object]) -> None:
    _hold(len(tables), MAX_TABLES_IN_TRANSACTION, "A transaction can modify at most {limit} tables")
