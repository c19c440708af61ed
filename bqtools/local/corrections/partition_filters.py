"""`require_partition_filter`: every read of such a table needs a filter that can prune.

The filter may stand outside the subqueries, WITH entries, views and table functions that hand the column on unchanged.
A plan lists the reads that have none, and is refused when it runs. So a view may leave the filter to its readers.
"""

from collections.abc import Iterator
from typing import Any

from local_bigquery.catalog import names, tables
from local_bigquery.errors import BigQueryError
from local_bigquery.sql.rules import tables as table_rules
from sqlglot import exp

from bqtools.local import catalog, plans, sources
from bqtools.local.patching import wrap
from bqtools.local.scope import Scope, UnfilteredRead
from bqtools.local.types import Node

INGESTION_COLUMNS = frozenset({"_partitiontime", "_partitiondate"})
COMPARISONS = (exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between, exp.In, exp.Is)
# The functions through which Google says that a filter prunes, and the nodes that the parser puts around arguments.
PRUNING_FUNCTIONS = (
    *(exp.Date, exp.DateAdd, exp.DateSub, exp.DateDiff, exp.DateTrunc, exp.DatetimeDiff),
    *(exp.TimestampAdd, exp.TimestampSub, exp.TimestampDiff, exp.TimestampTrunc, exp.Timestamp),
    *(exp.Paren, exp.TsOrDsToTimestamp, exp.TsOrDsToDate),
)


def _keeps_pruning(node: Node) -> bool:
    if isinstance(node, exp.Extract):
        return node.name.upper() in ("DATE", "YEAR")
    if isinstance(node, exp.TimeToStr):
        return node.args["format"].name in ("%F", "%Y-%m-%d", "%Y%m%d")
    return isinstance(node, PRUNING_FUNCTIONS) or (isinstance(node, exp.Cast) and node.to.is_type("date"))


class _Read:
    """One source in a FROM clause, whose `columns` hold the partition's value."""

    def __init__(self, source: Node, columns: frozenset[str], scope: Scope) -> None:
        self.source, self.columns, self.scope = source, columns, scope
        self.alias = source.alias_or_name.lower()

    def _is_constant(self, node: Node) -> bool:
        return not node.find(exp.Query) and all(
            column.parts[0].name.lower() in self.scope.variables and not self._is_column(column)
            for column in node.find_all(exp.Column)
        )

    def _is_column(self, node: Node) -> bool:
        return (
            isinstance(node, exp.Column)
            and node.name.lower() in self.columns
            and node.table.lower() in ("", self.alias)
        )

    def _is_partition(self, node: Node) -> bool:
        """Whether it is the column, alone or in functions that keep pruning."""
        if not _keeps_pruning(node):
            return self._is_column(node)
        return self._has_one_partition(node)

    def _has_one_partition(self, node: Node) -> bool:
        varying = [part for part in node.iter_expressions() if not self._is_constant(part)]
        return len(varying) == 1 and self._is_partition(varying[0])

    def is_pruned_by(self, condition: Node) -> bool:
        if isinstance(condition, exp.And):
            return any(map(self.is_pruned_by, condition.flatten()))
        if isinstance(condition, exp.Or):
            return all(self.is_pruned_by(part) or part == exp.false() for part in condition.flatten())
        if isinstance(condition, exp.Paren | exp.Not | exp.Where):
            return self.is_pruned_by(condition.this)
        return isinstance(condition, COMPARISONS) and self._has_one_partition(condition)

    def outputs(self, select: Node) -> frozenset[str]:
        """The names under which a SELECT hands the partition's value on."""
        found: set[str] = set()
        for item in select.expressions:
            if item.is_star and item.text("table").lower() in ("", self.alias):
                star = item.find(exp.Star)
                changed = [*(star.args.get("except_") or []), *(star.args.get("replace") or [])]
                found |= self.columns - INGESTION_COLUMNS - {each.alias_or_name.lower() for each in changed}
            elif self._is_partition(item.unalias()):
                found.add(item.alias_or_name.lower())
        return frozenset(found)


def _conditions(statement: Node) -> list[Node]:
    joins = [join.args.get("on") for join in statement.args.get("joins") or []]
    clauses = statement.args["whens"].expressions if isinstance(statement, exp.Merge) else []
    found = [statement.args.get("where"), statement.args.get("on"), *joins]
    return list(filter(None, [*found, *(when.args.get("condition") for when in clauses)]))


def _unfiltered(source: Node, columns: frozenset[str], scope: Scope) -> Iterator[frozenset[str]]:
    """For each way by which a source's rows pass unfiltered: the output columns that could still be filtered on."""
    read, statement = _Read(source, columns, scope), source.find_ancestor(exp.Select, names.DML)
    if statement and any(map(read.is_pruned_by, _conditions(statement))):
        return
    is_open = isinstance(statement, exp.Select) and not statement.args.get("limit")
    yield from _beyond(statement or source, read.outputs(statement) if is_open else frozenset(), scope)


def _beyond(rows: Node, columns: frozenset[str], scope: Scope) -> Iterator[frozenset[str]]:
    parent = rows.parent
    if parent is None:
        yield columns
    elif isinstance(parent, exp.SetOperation):
        yield from _beyond(parent, _in_union(rows, columns), scope)
    elif isinstance(parent, exp.CTE):
        for table in parent.root().find_all(exp.Table):
            if sources.common_table(table) is parent and table.find_ancestor(exp.CTE) is not parent:
                yield from _unfiltered(table, columns, scope)
    elif isinstance(parent, exp.Subquery) and isinstance(parent.parent, exp.From | exp.Join | exp.Merge):
        yield from _unfiltered(parent, columns, scope)
    elif isinstance(parent, exp.Subquery):
        yield from _beyond(parent, columns, scope)
    else:
        yield frozenset()


def _in_union(rows: Node, columns: frozenset[str]) -> frozenset[str]:
    """A union takes its names from its first query."""
    union = rows.parent
    if union.args.get("by_name") or union.is_star:
        return columns
    pairs = zip(rows.selects, union.selects, strict=False)
    return frozenset(first.alias_or_name.lower() for own, first in pairs if own.alias_or_name.lower() in columns)


def _needs(table: Node, scope: Scope) -> tuple[UnfilteredRead, ...]:
    if body := sources.body(table, scope):
        return body.unfiltered
    statement = table.root()
    is_read = table is not names.target(statement) or isinstance(statement, exp.Update | exp.Delete | exp.Merge)
    resource = is_read and not isinstance(statement, exp.Create | exp.Alter) and sources.resource(table, scope)
    if not (resource and resource.requirePartitionFilter and (column := catalog.partition_column(resource))):
        return ()
    columns = INGESTION_COLUMNS if column == tables.INGESTION_TIME else frozenset({column.lower()})
    return (UnfilteredRead(tables.reference(resource.tableReference), column, columns),)


def _find(tree: Node, scope: Scope) -> None:
    if tree.meta.get("unfiltered"):
        return
    for table in tree.find_all(exp.Table):
        for read in _needs(table, scope):
            scope.unfiltered += tuple(read._replace(outputs=left) for left in _unfiltered(table, read.outputs, scope))


def _check(original: Any, *arguments: Any) -> None:
    """local-bigquery's own check takes any mention of the column, and sees through no view."""
    try:
        original(*arguments)
    except BigQueryError as error:
        if "partition elimination" not in str(error):
            raise


def install() -> None:
    plans.SOURCE_RULES.append(_find)
    wrap(table_rules, "_check", _check)
