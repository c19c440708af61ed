"""Read a query: its joins, filters and groups, and the columns that result."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from sqlglot import exp

from bqtools.deploy.inputs.expressions import ExpressionReader, NotUnderstoodError
from bqtools.deploy.inputs.facts import (
    DIALECT,
    Condition,
    Filter,
    Junction,
    LeftJoin,
    Mixing,
    OpenScan,
    Relation,
    Scan,
    Value,
    Variable,
    may_pass_without,
    origins_of,
    required,
    tests_in,
)
from bqtools.deploy.inputs.scope import NamedQuery, Scope, Source

# A WITH entry is read once for each use, which can multiply.
_MOST_QUERIES = 3000


def table_name(node: exp.Table) -> str:
    parts = (node.args.get(key) for key in ("catalog", "db", "this"))
    return ".".join(
        ".".join(p.name for p in part.parts) if isinstance(part, exp.Dot) else part.name for part in parts if part
    )


class QueryReader(ExpressionReader):
    _queries = 0

    @abstractmethod
    def table(self, name: str, scope: Scope) -> Source: ...

    @abstractmethod
    def table_function(self, name: str, call: exp.Anonymous, scope: Scope) -> Relation: ...

    def query(self, node: exp.Expr, scope: Scope) -> Relation:
        self._queries += 1
        if self._queries > _MOST_QUERIES:
            raise NotUnderstoodError("too many subqueries")
        scope = _with_named_queries(node, scope)
        if isinstance(node, exp.Select):
            relation = self._select(node, scope)
        elif isinstance(node, exp.SetOperation):
            relation = self._set_operation(node, scope)
        elif isinstance(node, exp.Subquery | exp.Paren):
            relation = self.query(node.this, scope)
        else:
            raise NotUnderstoodError(node.key)
        return self._limited(node, relation, scope) if node.args.get("limit") else relation

    def obscured(self, inputs: Sequence[Relation | Value]) -> Relation:
        """The result of something that is not followed: any of its columns may depend on all of its inputs."""
        values = [value for each in inputs for value in (each.whole() if isinstance(each, Relation) else [each])]
        scans = frozenset(scan for each in inputs if isinstance(each, Relation) for scan in each.scans)
        for scan in scans:
            scan.is_obscured = True
        self.reading.steering |= origins_of(values)
        result = Scan(is_obscured=True)
        return Relation((), scans | {result}, (OpenScan(result, origins_of(values)),))

    def source(self, node: exp.Expr, scope: Scope) -> Source:
        if isinstance(node, exp.Unnest):
            return self._unnest(node, scope)
        if isinstance(node, exp.Subquery):
            source = Source("", self.query(node, _beside(scope)))
        elif isinstance(node, exp.Table):
            source = self._named(node, scope)
        else:
            raise NotUnderstoodError(node.key)
        alias = node.alias or (node.name if isinstance(node, exp.Table) else "")
        for pivot in node.args.get("pivots") or []:
            source, alias = Source("", self.obscured([source.relation])), pivot.alias or alias
        return replace(source, alias=alias.lower())

    def _named(self, node: exp.Table, scope: Scope) -> Source:
        if not isinstance(node.this, exp.Identifier | exp.Dot | exp.Anonymous):
            raise NotUnderstoodError(node.this.key)
        name = table_name(node)
        first = name.partition(".")[0].lower()
        if isinstance(node.this, exp.Anonymous):
            if "." not in name:
                raise NotUnderstoodError(name)
            return Source("", self.table_function(name, node.this, scope))
        if named := scope.queries.get(name.lower()):
            relation = self.query(named.query, _beside(named.scope)) if named.query else self.obscured([])
            return Source("", self.obscured([relation]) if named.is_recursive else relation)
        if isinstance(argument := scope.text.arguments.get(name.lower()), Relation):
            return Source("", argument)
        if "." in name and not node.this.args.get("quoted") and _sees_source(scope, first):
            return _elements(scope.resolve(name.lower().split(".")))
        return self.table(name, scope)

    def _unnest(self, node: exp.Unnest, scope: Scope) -> Source:
        [array], alias = node.expressions, "".join(node.alias_column_names[:1]) or node.alias
        source = _elements(self.value(array, scope))
        if isinstance(array, exp.Array) and len(array.expressions) == 1 and not array.find(exp.Select, exp.Struct):
            # An array of one is a way to name an expression.
            source = replace(source, element=self.value(array.expressions[0], scope))
        elif source.element and isinstance(array, exp.GenerateDateArray | exp.GenerateTimestampArray):
            [day] = source.element.variables
            day.declared_type = "DATE" if isinstance(array, exp.GenerateDateArray) else "TIMESTAMP"
            for operator, key in ((exp.GTE, "start"), (exp.LTE, "end")):
                test = Value.comparison(operator, source.element, self.value(array.args[key], scope))
                self.reading.conditions.append(Condition(test, source.relation.scans))
            source = replace(source, relation=replace(source.relation, open_scans=()))
        columns = [(alias, source.element)] if alias and source.element else []
        if isinstance(offset := node.args.get("offset"), exp.Identifier):
            columns.append((offset.name, Value.made_from(source.relation.whole())))
        return replace(source, alias=alias.lower(), relation=replace(source.relation, columns=tuple(columns)))

    def _select(self, node: exp.Select, scope: Scope) -> Relation:
        scope = replace(scope, windows={each.name.lower(): each for each in node.args.get("windows") or []})
        if node.args.get("laterals"):
            raise NotUnderstoodError("lateral")
        if start := node.args.get("from_"):
            self._add(start.this, scope)
        for join in node.args.get("joins") or []:
            self._join(join, scope)
        if where := node.args.get("where"):
            self._filter("WHERE", where.this, scope)
        scope.group_keys = tuple(self._group_keys(node, scope))
        first_mixing = len(self.reading.mixings)
        relation = self._projection(node, scope)
        scope.aliases = {name.lower(): value for name, value in relation.columns if name}
        self.reading.steering |= origins_of(scope.group_keys)
        if node.args.get("group"):
            self.mixing(node.args["group"], list(scope.group_keys), scope)
        if having := node.args.get("having"):
            self._filter("HAVING", having.this, scope)
        if qualify := node.args.get("qualify"):
            self.reading.filters.append(Filter("QUALIFY", self.value(qualify.this, scope).origins, scope.scans))
        if node.args.get("distinct"):
            self.reading.steering |= origins_of(relation.whole())
        if order := node.args.get("order"):
            self.reading.steering |= self.value(order, scope).origins
        own = [each for each in self.reading.mixings[first_mixing:] if each.scans == scope.scans]
        return _sealed(relation, [each for each in own if isinstance(each.node, exp.Window)])

    def _add(self, node: exp.Expr, scope: Scope) -> None:
        """An item of FROM, which may be joins in parentheses."""
        if isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table) and not node.alias:
            group = replace(scope, sources=[], outer=scope)
            self._add(node.this, group)
            scope.sources += group.sources
            return
        scope.sources.append(self.source(node, scope))
        for join in node.args.get("joins") or []:
            self._join(join, scope)

    def _join(self, node: exp.Join, scope: Scope) -> None:
        before = replace(scope, sources=list(scope.sources), merged=dict(scope.merged), outer=None)
        self._add(node.this, scope)
        added = replace(before, sources=scope.sources[len(before.sources) :], merged={})
        left, right = before.scans, added.scans
        tests = [self.test(node.args["on"], scope)] if node.args.get("on") else []
        for name in (column.name.lower() for column in node.args.get("using") or []):
            pair = before.resolve([name]), added.resolve([name])
            tests.append(Value.comparison(exp.EQ, *pair))
            scope.merged[name] = pair[node.side == "RIGHT"]
            if node.side == "FULL":
                scope.merged[name] = self._either([(pair[0], left), (pair[1], right)])
                scope.sources.append(Source("", Relation(scans=_scans_of([scope.merged[name]]))))
        test = Junction(exp.And, tuple(tests))
        origins = origins_of([*tests_in(test), *(each.element for each in added.sources if each.element)])
        self.reading.steering |= origins
        narrowed = {"LEFT": right, "RIGHT": left, "FULL": frozenset[Scan]()}.get(node.side, left | right)
        self._narrow(test, narrowed)
        self.reading.joins.append((left, right))
        self.reading.optional |= narrowed if node.side else set()
        if node.side == "LEFT":
            self.reading.left_joins.append(LeftJoin(left, right, tuple(_equalities(test))))
            self.reading.filters.append(Filter("ON", origins, right))
        elif node.side != "FULL":
            clause = "RIGHT JOIN" if node.side else "INNER JOIN" if tests else "CROSS JOIN"
            tables = [Variable(scan) for scan in right if scan.table]
            present = set(tables) if len(tables) == 1 else set()
            self.reading.filters.append(Filter(clause, origins | present, narrowed))

    def _filter(self, clause: str, node: exp.Expr, scope: Scope) -> None:
        test = self.test(node, scope)
        self._narrow(test, scope.scans)
        self.reading.filters.append(Filter(clause, origins_of(tests_in(test)), scope.scans))

    def _narrow(self, test: Junction | Value, scans: frozenset[Scan]) -> None:
        """If a missing row passes a test, a row that fails it still makes a difference: it is not missing."""
        if isinstance(test, Junction) and test.operator is exp.And:
            for operand in test.operands:
                self._narrow(operand, scans)
            return
        spared = {scan for scan in scans & self.reading.optional if may_pass_without(test, scan)}
        self.reading.conditions.append(Condition(test, scans - spared))

    def _group_keys(self, node: exp.Select, scope: Scope) -> Iterator[Value]:
        if (group := node.args.get("group")) is None:
            return
        if group.args.get("all"):
            plain = [each for each in node.expressions if not each.find(exp.AggFunc, exp.Window)]
            yield from self._projection(exp.Select(expressions=[each.copy() for each in plain]), scope).whole()
        aliased = {each.alias.lower(): each for each in node.expressions if each.alias}
        for key in _flattened(group):
            if key.is_int and 0 < int(key.name) <= len(node.expressions):
                key = node.expressions[int(key.name) - 1]
            elif isinstance(key, exp.Column) and not key.table:
                key = aliased.get(key.name.lower(), key)
            yield self.value(key, scope)

    def _projection(self, node: exp.Select, scope: Scope) -> Relation:
        columns: list[tuple[str, Value]] = []
        open_scans: list[OpenScan] = []
        gained: list[Value] = []
        for item in node.expressions:
            star = item.this if isinstance(item, exp.Column) else item.expression if isinstance(item, exp.Dot) else item
            if not isinstance(star, exp.Star):
                columns.append((item.output_name, self.value(item, scope)))
                continue
            expanded = self._starred(item, scope)
            dropped = {each.name.lower() for each in star.args.get("except_") or []}
            changed = {each.alias.lower(): self.value(each, scope) for each in star.args.get("replace") or []}
            columns += [(n, changed.pop(n.lower(), v)) for n, v in expanded.columns if n.lower() not in dropped]
            columns += changed.items()
            open_scans += expanded.open_scans
            gained += expanded.gained
        scans = scope.scans | {each.scan for each in open_scans} | _scans_of(value for _, value in columns)
        relation = Relation(tuple(columns), scans, tuple(open_scans), tuple(gained))
        if node.args.get("kind") == "VALUE":
            return replace(_elements(Value.made_from(relation.whole())).relation, scans=scans)
        return relation

    def _starred(self, item: exp.Expr, scope: Scope) -> Relation:
        if isinstance(item, exp.Star):
            named = [column for source in scope.sources for column in source.relation.columns]
            columns = (*scope.merged.items(), *(each for each in named if each[0].lower() not in scope.merged))
            return Relation(
                columns,
                open_scans=tuple(each for source in scope.sources for each in source.relation.open_scans),
                gained=tuple(each for source in scope.sources for each in source.relation.gained),
            )
        if isinstance(item, exp.Column) and not item.db and (source := scope.source(item.table.lower())):
            return source.relation
        return _elements(self.value(item.this if isinstance(item, exp.Dot) else item, scope)).relation

    def _set_operation(self, node: exp.SetOperation, scope: Scope) -> Relation:
        left, right = (self.query(side, _beside(scope)) for side in (node.this, node.expression))
        if not isinstance(node, exp.Union) or node.args.get("distinct"):
            self.reading.steering |= origins_of([*left.whole(), *right.whole()])
        if not isinstance(node, exp.Union):
            origins = origins_of([*left.whole(), *right.whole()])
            self.reading.filters.append(Filter(node.key.upper(), origins, left.scans | right.scans))
        if left.open_scans or right.open_scans:
            return self.obscured([left, right])
        pairs: list[tuple[str, Value | None, Value | None]]
        if node.args.get("by_name"):
            names = {name.lower(): name for name, _ in (*left.columns, *right.columns)}
            pairs = [(name, left.get(key), right.get(key)) for key, name in names.items()]
        else:
            both = zip_longest(left.columns, right.columns, fillvalue=("", None))
            pairs = [(name, first, second) for (name, first), (_, second) in both]
        columns = tuple(
            (name, self._either([(v, side.scans) for v, side in ((first, left), (second, right)) if v]))
            for name, first, second in pairs
        )
        scans = left.scans | right.scans | _scans_of(value for _, value in columns)
        return Relation(columns, scans, gained=(*left.gained, *right.gained))

    def _either(self, branches: list[tuple[Value, frozenset[Scan]]]) -> Value:
        """A column whose rows come from several places. A condition on it holds in each."""
        values = tuple(value for value, _ in branches)
        either = Value.made_from([], branches=values)
        either.copies = frozenset(copy for value in values for copy in (value, *value.copies))
        for value, scans in branches:
            self.reading.conditions.append(Condition(Value.comparison(exp.EQ, value, either), scans))
        return either

    def _limited(self, node: exp.Expr, relation: Relation, scope: Scope) -> Relation:
        limit = self.mixing(node.args["limit"], [], replace(scope, sources=[Source("", relation)]))
        if not isinstance(node.parent, exp.Exists):
            self.reading.filters.append(Filter("LIMIT", frozenset([limit]), relation.scans))
        return _sealed(relation, [limit])


def _beside(scope: Scope) -> Scope:
    """For a query that cannot see this one's tables, only those of the queries around it."""
    return Scope(scope.text, scope.queries, scope.outer)


def _sees_source(scope: Scope | None, alias: str) -> bool:
    return scope is not None and (scope.source(alias) is not None or _sees_source(scope.outer, alias))


def _with_named_queries(node: exp.Expr, scope: Scope) -> Scope:
    clause = node.args.get("with_")
    for entry in clause.expressions if clause else []:
        name = entry.alias.lower()
        is_recursive = bool(clause and clause.recursive) and any(
            table_name(table).lower() == name for table in entry.this.find_all(exp.Table)
        )
        home = replace(scope, queries={**scope.queries, name: NamedQuery(None, scope)}) if is_recursive else scope
        scope = replace(scope, queries={**scope.queries, name: NamedQuery(entry.this, home, is_recursive)})
    return scope


def _elements(array: Value) -> Source:
    """The elements of an array, or the fields of a struct."""
    scan = Scan()
    element = Value(array.origins, frozenset([Variable(scan)]))
    return Source("", Relation((), frozenset([scan]), (OpenScan(scan, array.origins),)), element=element)


def _scans_of(values: Iterable[Value]) -> frozenset[Scan]:
    """Those of the variables that the SQL itself makes."""
    return frozenset(each.scan for value in values for each in value.variables if each.scan.table is None)


def _flattened(group: exp.Expr) -> Iterator[exp.Expr]:
    for key in group.iter_expressions():
        yield from _flattened(key) if isinstance(key, exp.Rollup | exp.Cube | exp.GroupingSets | exp.Tuple) else [key]


def _equalities(test: Junction | Value) -> Iterator[tuple[Value, Value]]:
    """Those that must all hold, each both ways round."""
    for each in required(test):
        if isinstance(node := each.node, exp.EQ) and {id(node.this), id(node.expression)} <= each.parts.keys():
            first, second = each.parts[id(node.this)], each.parts[id(node.expression)]
            yield from ((first, second), (second, first))


def _sealed(relation: Relation, mixings: list[Mixing]) -> Relation:
    """A later filter does not narrow what a window function or LIMIT reads, unless it is on the window's keys."""
    if not mixings:
        return relation
    columns = []
    for name, value in relation.columns:
        if not all(any(_decides(key, value) for key in mixing.keys) for mixing in mixings):
            value = replace(Value.made_from([], branches=(value,)), copies=value.copies | {value})
        columns.append((name, value))
    return replace(relation, columns=tuple(columns), scans=relation.scans | _scans_of(value for _, value in columns))


def _decides(key: Value, value: Value) -> bool:
    """Whether rows with the same key have the same value, or as far as dates go, the same day."""
    if key.variables != value.variables or len(key.variables) != 1:
        return False
    names = dict.fromkeys(key.variables, exp.column("x"))
    own, other = (each.formula(names).unnest().sql(DIALECT) for each in (key, value))
    return own in (other, "x", "DATE(x)")
