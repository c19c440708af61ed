"""Read an expression: which columns it depends on, and where it mixes rows."""

from abc import ABC, abstractmethod
from dataclasses import replace

from sqlglot import exp

from bqtools.deploy.inputs.facts import Condition, Junction, Mixing, Origin, Reading, Relation, Value, Variable
from bqtools.deploy.inputs.scope import Scope

# Their result is one of their inputs.
_CHOOSERS = (exp.Min, exp.Max, exp.AnyValue)
_CLOCKS = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTime, exp.CurrentTimestamp, exp.Rand)


class NotUnderstoodError(Exception):
    """SQL that parses, in a form that is not followed."""


class ExpressionReader(ABC):
    def __init__(self) -> None:
        self.reading = Reading()

    @abstractmethod
    def query(self, node: exp.Expr, scope: Scope) -> Relation: ...

    @abstractmethod
    def scalar_function(self, name: str, call: exp.Anonymous, scope: Scope) -> Value | None:
        """The result of a user's function; None if its SQL is not known."""

    def value(self, node: exp.Expr, scope: Scope) -> Value:
        while isinstance(node, exp.Paren | exp.Alias):
            node = node.this
        parts: dict[int, Value] = {}
        is_exact = True
        for each in node.dfs(prune=lambda each: id(each) in parts):
            if part := self._part(each, scope):
                parts[id(each)] = part
            elif isinstance(each, (exp.Anonymous, *_CLOCKS)):
                is_exact = False
            elif isinstance(each, exp.Table):
                raise NotUnderstoodError(each.name)
        return parts.get(id(node)) or Value.of_node(node, parts, is_exact=is_exact)

    def test(self, node: exp.Expr, scope: Scope) -> Junction | Value:
        """A condition, taken apart as far as its parts can be judged alone."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(node, exp.And | exp.Or):
            return Junction(type(node), tuple(self.test(operand, scope) for operand in node.flatten(unnest=False)))
        if isinstance(node, exp.Between):
            value, low, high = (self.value(node.args[key], scope) for key in ("this", "low", "high"))
            return Junction(exp.And, (Value.comparison(exp.GTE, value, low), Value.comparison(exp.LTE, value, high)))
        if isinstance(node, exp.EQ):
            return Value.comparison(exp.EQ, self.value(node.this, scope), self.value(node.expression, scope))
        if isinstance(node, exp.In) and node.args.get("query"):
            listed = self.query(node.args["query"], scope.inner())
            values = listed.whole()
            equal = Value.comparison(
                exp.EQ, self.value(node.this, scope), values[0] if len(values) == 1 else Value.made_from(values)
            )
            self.reading.conditions.append(Condition(equal, listed.scans))
            return replace(equal, origins=equal.origins | _presence(listed))
        return self.value(node, scope)

    def mixing(self, node: exp.Expr, keys: list[Value], scope: Scope, order: Value | None = None) -> Mixing:
        mixing = Mixing(node, (*keys, *scope.correlated), scope.scans, len(self.reading.conditions), order)
        self.reading.mixings.append(mixing)
        return mixing

    def _part(self, node: exp.Expr, scope: Scope) -> Value | None:
        """The value of a node that is more than a function of its children."""
        if isinstance(node, exp.Column):
            return self._column(node, scope)
        if isinstance(node, exp.Select | exp.SetOperation | exp.Subquery):
            return self._subquery(node, scope)
        if isinstance(node, exp.Window):
            return self._window(node, scope)
        if isinstance(node, exp.AggFunc):
            inputs = self._inputs(node, scope)
            branches = tuple(inputs[:1]) if isinstance(node, _CHOOSERS) else ()
            return Value.made_from(inputs, self.mixing(node, list(scope.group_keys), scope), branches=branches)
        call = node.expression if isinstance(node, exp.Dot) else node
        if isinstance(call, exp.Anonymous) and "." in (name := _function_name(node)):
            return self.scalar_function(name, call, scope)
        return None

    def _column(self, node: exp.Column, scope: Scope) -> Value:
        path = [part.name.lower() for part in node.parts]
        return scope.resolve(path[:-1] if isinstance(node.this, exp.Star) else path)

    def _inputs(self, node: exp.Expr, scope: Scope) -> list[Value]:
        return [self.value(child, scope) for child in node.iter_expressions()]

    def _subquery(self, node: exp.Expr, scope: Scope) -> Value:
        relation = self.query(node, scope.inner())
        values = [] if isinstance(node.parent, exp.Exists) else relation.whole()
        is_scalar = len(values) == 1 and isinstance(node, exp.Subquery)
        if is_scalar and not values[0].variables and not relation.scans:
            return values[0]
        inside = [each.origins for each in self.reading.filters if each.scans and each.scans <= relation.scans]
        origins = _presence(relation).union(*inside)
        return Value.made_from(values, *origins, branches=tuple(values) if is_scalar else ())

    def _window(self, node: exp.Window, scope: Scope) -> Value:
        partition: list[exp.Expr] = []
        window, order, spec = node, None, None
        for _ in range(len(scope.windows) + 1):
            partition += window.args.get("partition_by") or []
            order, spec = order or window.args.get("order"), spec or window.args.get("spec")
            if (named := scope.windows.get(window.alias.lower())) is None:
                break
            window = named
        function = node.this
        while isinstance(function, exp.IgnoreNulls | exp.RespectNulls):
            function = function.this
        keys = [self.value(key, scope) for key in partition]
        ordering = [self.value(each.this, scope) for each in order.expressions] if order else []
        spelled_out = exp.Window(
            this=node.this.copy(),
            partition_by=[key.copy() for key in partition],
            order=order and order.copy(),
            spec=spec and spec.copy(),
            over="OVER",
        )
        inputs = self._inputs(function, scope)
        mixing = self.mixing(spelled_out, keys, scope, next(iter(ordering), None))
        return Value.made_from([*inputs, *keys, *ordering], mixing)


def _presence(relation: Relation) -> frozenset[Origin]:
    """What stands for there being rows in its tables, whichever columns are read."""
    return frozenset(Variable(scan) for scan in relation.scans if scan.table)


def _function_name(node: exp.Expr) -> str:
    if isinstance(node, exp.Dot):
        return f"{_function_name(node.this)}.{_function_name(node.expression)}"
    if isinstance(node, exp.Column):
        return ".".join(part.name for part in node.parts)
    return node.name if isinstance(node, exp.Anonymous | exp.Identifier) else ""
