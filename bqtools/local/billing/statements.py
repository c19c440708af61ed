"""What a whole statement reads, and which table it rewrites."""

from dataclasses import dataclass

from sqlglot import exp

from bqtools.local.billing.queries import Tracer
from bqtools.local.billing.values import NOTHING, Access, Reads, Scope


@dataclass(frozen=True)
class Trace:
    reads: Reads = NOTHING
    rewrites: Access | None = None
    """The target of an UPDATE, a DELETE, or a MERGE that does either."""
    by_key_alone: bool = False
    """A DELETE whose filter names nothing but the partition column."""


def trace(tree: exp.Expr, tracer: Tracer) -> Trace:
    if isinstance(tree, exp.Query):
        limit = tree.args.get("limit")
        return Trace() if limit and limit.expression.name == "0" else Trace(_all(tree, tracer))
    if isinstance(tree, exp.Update | exp.Delete):
        return _mutation(tree, tracer)
    if isinstance(tree, exp.Merge):
        return _merge(tree, tracer)
    if isinstance(tree, exp.Export):
        return Trace(_all(tree.this, tracer))
    if isinstance(tree, exp.Insert) or (isinstance(tree, exp.Create) and tree.kind == "TABLE"):
        return Trace(_all(tree.expression, tracer)) if tree.expression else Trace()
    return Trace()


def _all(query: exp.Expr, tracer: Tracer) -> Reads:
    relation = tracer.query(query, Scope())
    return relation.needs | relation.row.whole()


def _mutation(tree: exp.Update | exp.Delete, tracer: Tracer) -> Trace:
    scope, source, where = Scope(), tree.args.get("from_"), tree.args.get("where")
    reads = tracer.add_sources(tree.this or tree.args["tables"][0], [], scope)
    [target] = tracer.accesses(scope)
    if source:
        reads |= tracer.add_sources(source.this, [], scope)
    reads |= tracer.reads([assignment.right for assignment in tree.expressions], scope)
    by_key_alone = False
    if where:
        by_key_alone = tracer.narrow(tracer.accesses(scope), where.this, scope) and target.key is not None
        reads |= tracer.reads([where], scope)
    if isinstance(tree, exp.Delete):
        return Trace(reads, target, by_key_alone)
    # An UPDATE pays for the partitions that it rewrites, and not again for the columns that it reads of them.
    return Trace(frozenset((access, () if access is target else leaf) for access, leaf in reads), target)


def _merge(tree: exp.Merge, tracer: Tracer) -> Trace:
    scope, on, whens = Scope(), tree.args["on"], tree.args["whens"].expressions
    reads = tracer.add_sources(tree.this, [], scope)
    [target] = tracer.accesses(scope)
    reads |= tracer.add_sources(tree.args["using"], [], scope) | tracer.reads([on], scope)
    source = Scope(sources=scope.sources[1:])
    for when in whens:
        action = when.args["then"]
        is_insert = isinstance(action, exp.Insert)
        values = [action.expression] if is_insert else [assignment.right for assignment in action.expressions]
        reads |= tracer.reads(filter(None, [when.args.get("condition"), *values]), source if is_insert else scope)
        if is_insert and not action.expression:  # INSERT ROW
            reads |= source.sources[0][1].row.whole()
    unmatched = [when.args.get("condition") or exp.true() for when in whens if when.args.get("source")]
    tracer.narrow([target], exp.or_(on, *unmatched), scope)
    return Trace(reads, None if all(isinstance(when.args["then"], exp.Insert) for when in whens) else target)
