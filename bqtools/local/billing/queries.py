"""Trace a query to the tables that it reads, through subqueries, CTEs, views and table functions."""

from dataclasses import replace

from sqlglot import exp

from bqtools.local.billing.expressions import ExpressionTracer, name_of, path_of
from bqtools.local.billing.routines import parse
from bqtools.local.billing.values import NOTHING, Access, Origin, Reads, Relation, Scope, Value, either, stored_row

_INGESTION_TIME = ("_partitiontime", "_partitiondate")


class Tracer(ExpressionTracer):
    def query(self, node: exp.Expr, scope: Scope) -> Relation:
        scope = self.with_ctes(node, scope)
        if isinstance(node, exp.Select):
            relation = self._select(node, scope)
        elif isinstance(node, exp.SetOperation):
            relation = self._combine(node, scope)
        elif isinstance(node, exp.Subquery | exp.Paren):
            relation = self.query(node.this, scope)
        else:
            return self.source(node, scope)
        return _sealed(relation) if node.args.get("limit") else relation

    def with_ctes(self, node: exp.Expr, scope: Scope) -> Scope:
        """A CTE is traced anew at each use, as BigQuery may evaluate it. It sees only those before it."""
        for cte in node.args["with_"].expressions if node.args.get("with_") else ():
            scope = Scope(scope, ctes={cte.alias.lower(): (cte.this, scope)})
        return scope

    def source(self, node: exp.Expr, scope: Scope) -> Relation:
        """One item of a FROM clause."""
        if isinstance(node, exp.Unnest):
            offset = node.args.get("offset")
            value = self.value(node, scope)
            return Relation(
                value, pseudo_columns={offset.name.lower(): Value()} if isinstance(offset, exp.Expr) else {}
            )
        if isinstance(node, exp.Subquery):
            relation = self.query(node, scope)
        elif isinstance(node, exp.Table):
            relation = self._table(node, scope)
        else:
            relation = Relation(Value(self.reads(node.iter_expressions(), scope)))
        return Relation(Value(), relation.needs | relation.row.whole()) if node.args.get("pivots") else relation

    def add_sources(self, first: exp.Expr, joins: list[exp.Join], scope: Scope) -> Reads:
        """Put a FROM clause in scope, and return what its joins need."""
        relation = self.source(first, scope)
        scope.sources.append((_alias(first), relation))
        needs = relation.needs
        for join in [*(first.args.get("joins") or ()), *joins]:
            left, right = self.accesses(scope), self.source(join.this, scope)
            for name in (column.name.lower() for column in join.args.get("using") or ()):
                needs |= (scope.find(name) or Value()).whole() | right.row.get(name).whole()
            scope.sources.append((_alias(join.this), right))
            needs |= right.needs
            # ON narrows the side that an outer join may leave out, and WHERE the other.
            keeps_left, keeps_right = join.side in ("LEFT", "FULL"), join.side in ("RIGHT", "FULL")
            if on := join.args.get("on"):
                needs |= self.reads([on], scope)
                self.narrow([*(() if keeps_left else left), *(() if keeps_right else right.accesses)], on, scope)
            if keeps_left:
                scope.sources[-1] = (_alias(join.this), _sealed(right))
            if keeps_right:
                scope.sources[:-1] = [(alias, _sealed(source)) for alias, source in scope.sources[:-1]]
        return needs

    def accesses(self, scope: Scope) -> frozenset[Access]:
        return frozenset().union(*(source.accesses for _, source in scope.sources))

    def _table(self, node: exp.Table, scope: Scope) -> Relation:
        if body := self.inlined(node, scope):
            return self.query(*body)
        path = path_of(node)
        if len(path) == 1 and (cte := scope.find_cte(path[0])):
            return self.query(*cte)
        if len(path) > 1 and (array := scope.find_path(path)):
            return Relation(array)
        name = node.name if node.db.upper() == "_SESSION" else ".".join(part.name for part in node.parts)
        resource = self.catalog.table(name) or {}
        if "view" in resource:
            return self.query(parse(resource["view"]["query"]), Scope())
        pseudo_columns: tuple[str, ...] = ()
        key = resource.get("timePartitioning", {}).get("field")
        if name.endswith("*"):
            pseudo_columns = ("_table_suffix",)
        elif "timePartitioning" in resource and not key:
            pseudo_columns = _INGESTION_TIME
        key = pseudo_columns[0] if pseudo_columns else key and key.lower()
        access = Access(name, self.catalog.schema(name) or {}, key)
        return Relation(
            stored_row(access),
            frozenset([(access, ())]),
            frozenset([access]),
            {column: Value(keys=((access, column),)) for column in pseudo_columns},
        )

    def _select(self, node: exp.Select, outer: Scope) -> Relation:
        scope, needs, clause = Scope(outer), NOTHING, node.args.get
        if source := clause("from_"):
            needs = self.add_sources(source.this, clause("joins") or [], scope)
        accesses = self.accesses(scope)
        if where := clause("where"):
            needs |= self.reads([where], scope)
            self.narrow(accesses, where.this, scope)

        columns: dict[str, Value] = {}
        for item in node.expressions:
            columns = {**columns, **self._project(item, len(columns), scope), **columns}

        later = [clause(name) for name in ("group", "having", "qualify", "order")] + (clause("windows") or [])
        needs |= self.reads(filter(None, later), Scope(scope, names=columns))
        needs = needs.union(*(value.whole() for value in _keys(node, list(columns.values()))))
        row = next(iter(columns.values())) if clause("kind") == "VALUE" else Value(fields=columns)
        relation = Relation(row, needs, accesses)
        # A condition cannot pass a window function: the rows that it removes count towards the others.
        return _sealed(relation) if scope.has_window or clause("qualify") else relation

    def _project(self, item: exp.Expr, position: int, scope: Scope) -> dict[str, Value]:
        """The columns of one SELECT item."""

        def column(node: exp.Expr) -> Value:
            value = self.value(node, scope)
            return Value(value.reads, value.fields, (Origin(node.unalias(), scope, self.accesses(scope)),))

        if isinstance(item, exp.Star):
            star, rows = item, [(alias, source.row) for alias, source in scope.sources]
        elif isinstance(item, exp.Column) and isinstance(item.this, exp.Star):
            star, rows = item.this, [("", scope.find_path(path_of(item)[:-1]) or Value())]
        elif isinstance(item, exp.Dot) and isinstance(item.expression, exp.Star):
            star, rows = item.expression, [("", self.value(item.this, scope))]
        else:
            return {name_of(item, position): column(item)}
        columns: dict[str, Value] = {}
        for alias, row in rows:
            for name in row.fields or [alias]:
                columns.setdefault(name, row.get(name))
        for excepted in star.args.get("except_") or ():
            columns.pop(excepted.name.lower(), None)
        for replacement in star.args.get("replace") or ():
            columns[replacement.alias.lower()] = column(replacement)
        return columns

    def _combine(self, node: exp.SetOperation, scope: Scope) -> Relation:
        left, right = self.query(node.left, scope), self.query(node.right, scope)
        if node.args.get("by_name"):
            rows = (left.row.fields, right.row.fields)
            names = {"LEFT": rows[0], "FULL": {**rows[0], **rows[1]}}.get(node.side) or rows[0].keys() & rows[1].keys()
            ordered = [name for name in {**rows[0], **rows[1]} if name in names]
            row = Value(fields={name: either(row[name] for row in rows if name in row) for name in ordered})
        else:
            row = either([left.row, right.row])
        keeps_all = isinstance(node, exp.Union) and not node.args.get("distinct")
        needs = left.needs | right.needs | (NOTHING if keeps_all else row.whole())
        return Relation(row, needs, left.accesses | right.accesses)


def _keys(select: exp.Select, columns: list[Value]) -> list[Value]:
    """The columns that DISTINCT, GROUP BY ALL or an ordinal make necessary even if nothing uses them."""
    group, order = select.args.get("group"), select.args.get("order")
    if select.args.get("distinct"):
        return columns
    if group and group.args.get("all"):
        return [column for column in columns if not any(origin.node.find(exp.AggFunc) for origin in column.origins)]
    keys = [*(group.expressions if group else ()), *(key.this for key in (order.expressions if order else ()))]
    return [columns[int(key.name) - 1] for key in keys if key.is_int]


def _sealed(relation: Relation) -> Relation:
    """The same rows, with no way for a later condition to narrow what they read."""
    return replace(relation, accesses=frozenset())


def _alias(node: exp.Expr) -> str:
    names = node.alias_column_names if isinstance(node, exp.Unnest) else [node.alias_or_name]
    return names[0].lower() if names else ""
