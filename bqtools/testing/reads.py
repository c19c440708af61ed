"""Which columns the SQL reads of the given tables. A table whose schema is unknown gains those that it lacks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from bqtools.testing.names import table_of, written_id
from bqtools.testing.shapes import ELEMENT, Shape

Path = tuple[str, ...]
RANGE = ("start_date", "end_date")
_CLAUSES_THAT_SEE_ALIASES = ("group", "having", "qualify", "order")


@dataclass
class Reads:
    uses: defaultdict[Shape, list[exp.Expr]] = field(default_factory=lambda: defaultdict(list))
    """Each shape that is read, with the expressions that stand for it. A struct of which a field is read has none."""
    shapes: dict[int, list[Shape]] = field(default_factory=dict)
    """The other way round, by the id() of the expression."""
    passed_on: set[Shape] = field(default_factory=set)
    """The tables whose columns reach a result without being named."""

    def note(self, node: exp.Expr, shapes: list[Shape]) -> None:
        self.shapes[id(node)] = shapes
        for shape in shapes:
            self.uses[shape].append(node)

    def is_held_to_range(self, shape: Shape) -> bool:
        """Whether a condition compares it with start_date or end_date."""
        conditions = filter(None, (use.find_ancestor(exp.Predicate) for use in self.uses.get(shape, ())))
        return any(column.name.lower() in RANGE for each in conditions for column in each.find_all(exp.Column))


class Relation:
    """An item of a FROM clause. This one, such as a table function, leads to no given table."""

    def has(self, name: str) -> bool:
        return False

    def can_gain(self, name: str) -> bool:
        return False

    def locate(self, path: Path) -> list[Shape]:
        return []

    def pass_on(self) -> None:
        """Note that all its columns are used."""


@dataclass
class Stored(Relation):
    """Given tables, or the elements of their arrays."""

    reads: Reads
    shapes: list[Shape]

    def has(self, name: str) -> bool:
        return any(name.lower() in shape.members for shape in self.shapes)

    def can_gain(self, name: str) -> bool:
        return any(shape.can_gain(name) for shape in self.shapes)

    def locate(self, path: Path) -> list[Shape]:
        found = self.shapes
        for name in path:
            found = [member for shape in found if (member := shape.member(name))]
            for shape in found:
                self.reads.uses.setdefault(shape, [])
        return found

    def pass_on(self) -> None:
        self.reads.passed_on.update(self.shapes)


class _Element(Stored):
    """UNNEST with an alias, which stands for the element. Nothing says that the element is a struct."""

    def can_gain(self, name: str) -> bool:
        return any(shape.kind == "STRUCT" and shape.can_gain(name) for shape in self.shapes)


@dataclass
class _Made(Relation):
    """Rows that the SQL makes up, as in UNNEST([STRUCT(1 AS n)])."""

    names: set[str]

    def has(self, name: str) -> bool:
        return name.lower() in self.names


@dataclass
class _Renamed(Relation):
    """A later part of a union, whose columns go by the names of the first."""

    relation: Relation
    own_names: dict[str, str]

    def locate(self, path: Path) -> list[Shape]:
        name = self.own_names.get(path[0].lower())
        return self.relation.locate((name, *path[1:])) if name else []


@dataclass
class _Union(Relation):
    parts: list[Relation]

    def has(self, name: str) -> bool:
        return any(part.has(name) for part in self.parts)

    def can_gain(self, name: str) -> bool:
        return any(part.can_gain(name) for part in self.parts)

    def locate(self, path: Path) -> list[Shape]:
        return [shape for part in self.parts for shape in part.locate(path)]

    def pass_on(self) -> None:
        for part in self.parts:
            part.pass_on()


@dataclass(frozen=True)
class Context:
    reads: Reads
    project: str
    """That of names with two parts."""
    tables: Mapping[str, Relation]
    named_queries: Mapping[str, Relation] = field(default_factory=dict)
    outer: "_Select | None" = None

    def naming(self, name: str, query: Relation) -> "Context":
        return replace(self, named_queries={**self.named_queries, name.lower(): query})


def trace(node: exp.Expr, context: Context) -> Relation:
    """Note all that a query reads, and return its result."""
    for entry in node.ctes if isinstance(node, exp.Query) else ():
        if entry.parent and entry.parent.args.get("recursive") and isinstance(entry.this, exp.Union):
            context = context.naming(entry.alias, trace(entry.this.this, context))
        context = context.naming(entry.alias, trace(entry.this, context))
    if isinstance(node, exp.SetOperation):
        first, second = trace(node.this, context), trace(node.expression, context)
        is_positional = not node.args.get("by_name") and not any(each.is_star for each in node.expression.selects)
        if is_positional and not any(each.is_star for each in node.selects):
            pairs = zip(node.selects, node.expression.selects, strict=False)
            second = _Renamed(second, {outer.alias_or_name.lower(): own.alias_or_name for outer, own in pairs})
        return _Union([first, second])
    if isinstance(node, exp.Subquery):
        return trace(node.this, context)
    return _Select(node, context) if isinstance(node, exp.Select | exp.Table) else Relation()


def _path_of(node: exp.Expr) -> Path | None:
    """For a column, or a field or element of one."""
    if isinstance(node, exp.Column):
        return None if node.is_star else tuple(part.name for part in node.parts)
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
        step = node.expression.name
    elif isinstance(node, exp.Bracket) and not node.expressions[0].is_string:
        step = ELEMENT
    else:
        return None
    path = _path_of(node.this)
    return path and (*path, step)


def _first_to_gain(relations: list[Relation], name: str) -> list[Relation]:
    return [relation for relation in relations if relation.can_gain(name)][:1]


class _Select(Relation):
    """A SELECT, or tables that are joined in parentheses."""

    def __init__(self, node: exp.Select | exp.Table, context: Context) -> None:
        self._context = context
        self._sources: list[Relation] = []
        self._aliased: dict[str, Relation] = {}
        selected = node.expressions if isinstance(node, exp.Select) else [exp.Star()]
        self._outputs = {each.alias_or_name.lower(): each for each in selected if not each.is_star}
        self._stars = [each for each in selected if each.is_star and isinstance(each, exp.Star | exp.Column)]
        if isinstance(node, exp.Table):
            self._add_source(node)
        elif clause := node.args.get("from_"):
            self._add_source(clause.this)
        for join in node.args.get("joins") or ():
            self._add_join(join)
        for child in node.iter_expressions() if isinstance(node, exp.Select) else ():
            if child.arg_key not in ("from_", "joins", "with_"):
                self._visit(child, child.arg_key)

    def has(self, name: str) -> bool:
        return name.lower() in self._outputs or any(source.has(name) for source in self._starred(name))

    def can_gain(self, name: str) -> bool:
        return not name.startswith("_") and any(source.can_gain(name) for source in self._starred(name))

    def locate(self, path: Path) -> list[Shape]:
        if output := self._outputs.get(path[0].lower()):
            own = _path_of(output.unalias())
            return self._resolve((*own, *path[1:])) if own else []
        starred = self._starred(path[0])
        owners = [source for source in starred if source.has(path[0])] or _first_to_gain(starred, path[0])
        return _Union(owners).locate(path)

    def pass_on(self) -> None:
        _Union(self._starred("")).pass_on()

    def _starred(self, name: str) -> list[Relation]:
        """The sources from which a star would take this column."""
        sources = []
        for each in self._stars:
            star, alias = (each.this, each.table.lower()) if isinstance(each, exp.Column) else (each, "")
            if name.lower() not in (column.name.lower() for column in star.args.get("except_") or ()):
                sources += [self._aliased.get(alias, Relation())] if alias else self._sources
        return sources

    def _add_join(self, join: exp.Join) -> None:
        left = list(self._sources)
        self._add_source(join.this)
        for column in join.args.get("using") or ():
            owners = [source for source in left if source.has(column.name)] or _first_to_gain(left, column.name)
            _Union([*owners, *self._sources[len(left) :]]).locate((column.name,))
        if condition := join.args.get("on"):
            self._visit(condition, "on")

    def _add_source(self, node: exp.Expr) -> None:
        context, alias = self._context, node.alias_or_name
        if isinstance(node, exp.Unnest):
            alias = next(iter(node.alias_column_names), "")
            relation = self._unnested(node.expressions[0], is_aliased=bool(alias))
            if offset := node.args.get("offset"):
                self._sources.append(_Made({offset.name.lower() if isinstance(offset, exp.Expr) else "offset"}))
        elif not isinstance(node, exp.Table):
            relation = trace(node, context)
        elif not node.db and node.name.lower() in context.named_queries:
            relation = context.named_queries[node.name.lower()]
        elif path := self._array_in_from(node):
            relation = _Element(context.reads, self._resolve((*path, ELEMENT)))
        else:
            relation = context.tables.get(table_of(written_id(node, context.project) or ""), Relation())
        self._sources.append(relation)
        self._aliased[alias.lower()] = relation
        for pivot in node.args.get("pivots") or ():
            self._visit(pivot, "pivots")
            relation.pass_on()
            self._sources[-1] = Relation()

    def _array_in_from(self, node: exp.Table) -> Path | None:
        """`FROM orders.items`, where `orders` is an alias."""
        path = tuple(part.name for part in node.parts)
        return path if len(path) > 1 and any(path[0].lower() in each._aliased for each in self._scopes()) else None

    def _unnested(self, array: exp.Expr, *, is_aliased: bool) -> Relation:
        if path := _path_of(array):
            return (_Element if is_aliased else Stored)(self._context.reads, self._resolve((*path, ELEMENT)))
        self._visit(array, "from_")
        named = array.find_all(exp.Alias, exp.PropertyEQ, exp.ColumnDef)
        return _Made({each.alias_or_name.lower() for each in named})

    def _visit(self, node: exp.Expr, clause: str | None) -> None:
        if isinstance(node, exp.Query):
            trace(node, replace(self._context, outer=self))
        elif (path := _path_of(node)) is None:
            for child in node.iter_expressions():
                self._visit(child, clause)
        elif clause not in _CLAUSES_THAT_SEE_ALIASES or path[0].lower() not in self._outputs:
            self._context.reads.note(node, self._resolve(path, is_selected=clause == "expressions"))

    def _scopes(self) -> Iterator["_Select"]:
        scope: _Select | None = self
        while scope:
            yield scope
            scope = scope._context.outer

    def _resolve(self, path: Path, *, is_selected: bool = False) -> list[Shape]:
        name = path[0]
        for scope in self._scopes():
            source = scope._aliased.get(name.lower())
            if source and (len(path) > 1 or isinstance(source, _Element)):
                return source.locate(path[1:])
            if source:
                source.pass_on()
            if owners := [each for each in scope._sources if each.has(name)]:
                return _Union(owners).locate(path)
            if source or name.lower() in RANGE:
                return []
            # What a subquery selects is its own table's, even if a table around it has such a column.
            is_qualified = any(name.lower() in each._aliased for each in self._scopes())
            if is_selected and not is_qualified and _first_to_gain(scope._sources, name):
                break
        sources = [source for scope in self._scopes() for source in scope._sources]
        return _Union(_first_to_gain(sources, name)).locate(path)
