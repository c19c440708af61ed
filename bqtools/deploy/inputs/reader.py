"""Follow a transform's SQL through its subqueries, views and functions, down to the columns of tables."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from bqtools.deploy.inputs.catalog import INGESTION_TIME, Catalog, Function, Table, resource_named
from bqtools.deploy.inputs.expressions import NotUnderstoodError
from bqtools.deploy.inputs.facts import (
    DIALECT,
    EVERY_COLUMN,
    SUFFIX,
    OpenScan,
    Reading,
    Relation,
    Scan,
    Value,
    Variable,
)
from bqtools.deploy.inputs.queries import QueryReader, table_name
from bqtools.deploy.inputs.scope import Scope, Source, Text
from bqtools.library.shards import INFIXES, Shard
from bqtools.sql import ResourceId
from bqtools.sql.scan import code_of, qualified_names

RANGE = ("start_date", "end_date")
_METADATA = re.compile(r"(?i)\bINFORMATION_SCHEMA\b|\.__TABLES")
_VOLATILE = re.compile(r"(?i)(?<![\w.`])(CURRENT_(?:DATE|DATETIME|TIME|TIMESTAMP)\b|(?:RAND|GENERATE_UUID)(?=\s*\())")
_AFTER_PREFIX = re.compile(rf"(.*?_)((?:{'|'.join(INFIXES.values())})\d{{0,8}})")
# `a.b` after a comma may be a table, which `qualified_names` leaves out.
_AFTER_COMMA = re.compile(r",\s*`?(\w+)`?\.`?(\w+\*?)")
_WILDCARD = re.compile(r"((?:[\w-]+\.)+\w*)\*")


@lru_cache(maxsize=256)
def _parsed(sql: str) -> exp.Expr:
    """Shared between flows, so never changed."""
    return sqlglot.parse_one(sql, DIALECT)


class Reader(QueryReader):
    """Resolves the names of tables and functions, and reads the SQL behind them."""

    def __init__(
        self,
        catalog: Catalog,
        planned_table: Callable[[ResourceId], Table | None],
        planned_functions: Mapping[ResourceId, Function],
        sharded: Collection[ResourceId],
        whole_views: Collection[ResourceId],
    ) -> None:
        """`sharded` are known prefixes of shards, and `whole_views` may be views that are declared as lookups."""
        super().__init__()
        self._catalog, self._planned_table, self._planned_functions = catalog, planned_table, planned_functions
        self._sharded, self._whole_views = sharded, whole_views

    def read(self, transform: Function) -> Reading:
        days = [Value(uses_range=True, node=exp.column(name)) for name in RANGE]
        text = Text(transform.id.project, dict(zip(transform.arguments, days, strict=False)), (), (transform.id,))
        self.reading.result = self._body("the transform", transform.sql, text, self.query)
        return self.reading

    def add_unseen(self, table: ResourceId) -> None:
        """A table that BigQuery says is read, in SQL that was not understood."""
        seen = [scan.table.id for scan in self.reading.scans if scan.table]
        is_seen = any(table == id_ or (id_.is_sharded and str(table).startswith(str(id_))) for id_ in seen)
        if not is_seen and self._catalog.table(table).kind in ("table", "external"):
            self.obscured([self.table(str(table), Scope(Text(table.project))).relation])

    def table(self, name: str, scope: Scope) -> Source:
        text = scope.text
        if _METADATA.search(name):
            self.reading.unwatchable.add(name)
            return Source("", self.obscured([]))
        if name.endswith("*"):
            return self._wildcard(name.removesuffix("*"), text)
        if (id_ := resource_named(name, text.project)) is None:
            raise NotUnderstoodError(name)
        table = self._planned_table(id_) or self._catalog.table(id_)
        return self._view(table, text) if table.sql else self._scan(table, text)

    def table_function(self, name: str, call: exp.Anonymous, scope: Scope) -> Relation:
        function = self._function(name, scope.text)
        arguments = self._arguments(function, call, scope)
        if function is None or not function.sql:
            if function:
                self.reading.unwatchable.add(str(function.id))
            return self.obscured(list(arguments.values()))
        return self._body(str(function.id), function.sql, _called(function, arguments, scope.text), self.query)

    def scalar_function(self, name: str, call: exp.Anonymous, scope: Scope) -> Value | None:
        function = self._function(name, scope.text)
        if function is None or not function.sql:
            return None
        arguments = self._arguments(function, call, scope)
        text = _called(function, arguments, scope.text)

        def as_column(node: exp.Expr, scope: Scope) -> Relation:
            return Relation((("", self.value(node, scope)),))

        values = self._body(str(function.id), f"({function.sql}\n)", text, as_column).whole()
        return values[0] if len(values) == 1 else Value.made_from(values)

    def _function(self, name: str, text: Text) -> Function | None:
        id_ = resource_named(re.sub(r"(?i)^SAFE\.(?=.*\.)", "", name), text.project)
        if id_ is None or id_ in text.callers or self._catalog.is_library_function(id_):
            return None
        function = self._planned_functions.get(id_) or self._catalog.function(id_)
        if function and not function.is_hidden:
            self.reading.functions[id_] = function
            self._note_use(id_, text)
        return function

    def _arguments(self, function: Function | None, call: exp.Anonymous, scope: Scope) -> dict[str, Value | Relation]:
        names = function.arguments if function else ()
        arguments: dict[str, Value | Relation] = {}
        for position, node in enumerate(call.expressions):
            name = names[position] if position < len(names) else str(position)
            if isinstance(node, exp.Kwarg):
                name, node = node.this.name.lower(), node.expression
            is_table = isinstance(node.this, exp.Table) and not isinstance(node, exp.Subquery)
            arguments[name] = self.source(node.this, scope).relation if is_table else self.value(node, scope)
        return arguments

    def _note_use(self, definition: ResourceId, text: Text) -> None:
        for view in text.views:
            self.reading.behind[view].add(definition)
        if not any(view in self._whole_views for view in (*text.views, definition)):
            self.reading.direct.add(definition)

    def _body(self, label: str, sql: str, text: Text, read: Callable[[exp.Expr, Scope], Relation]) -> Relation:
        for name in _VOLATILE.findall(code_of(sql)):
            self.reading.volatile.setdefault(name.upper(), set()).add(text.views)
        before = len(self.reading.scans)
        try:
            return read(_parsed(sql), Scope(text))
        except (SqlglotError, NotUnderstoodError, RecursionError):
            self.reading.unparsed.append(label)
            named = list(self._named_in(sql, text))
            return self.obscured(
                [Relation(scans=frozenset(self.reading.scans[before:])), *named, *text.arguments.values()]
            )

    def _named_in(self, sql: str, text: Text) -> Iterator[Relation]:
        """Whatever a name in the SQL turns out to be."""
        code = code_of(sql).replace("`", "")
        wildcards = set(_WILDCARD.findall(code))
        yield from (self._wildcard(prefix, text).relation for prefix in sorted(wildcards) if not prefix.endswith("."))
        for name in sorted({*qualified_names(sql), *map(".".join, _AFTER_COMMA.findall(code))} - wildcards):
            id_ = resource_named(name, text.project)
            if _METADATA.search(name):
                self.reading.unwatchable.add(name)
            elif id_ is None or name.endswith("*"):
                continue
            elif re.search(rf"{re.escape(name)}\s*\(", code):
                if (function := self._function(name, text)) and function.sql:
                    yield from self._named_in(function.sql, _called(function, {}, text))
            # A path such as `alias.column.field` looks like a table in a project that is not ours to see.
            elif (self._planned_table(id_) or self._catalog.table(id_)).kind not in ("missing", "hidden"):
                yield self.table(name, Scope(text)).relation

    def _view(self, view: Table, text: Text) -> Source:
        self.reading.behind.setdefault(view.id, set())
        if view.id in text.views:
            raise NotUnderstoodError(str(view.id))
        if self._hides_a_table(view):
            return self._scan(replace(view, kind="hidden", sql=""), text)
        self.reading.views[view.id] = view
        self._note_use(view.id, text)
        inner = self._body(str(view.id), view.sql, Text(view.id.project, {}, (*text.views, view.id)), self.query)
        if view.id in self._whole_views:
            if not view.is_complete:
                # One of the project's views, whose columns only its SQL tells.
                columns = {name: value.type for name, value in inner.columns}
                view = replace(view, columns=columns, is_complete=not inner.open_scans)
            return self._scan(view, text)
        if (
            not inner.open_scans
            and len(inner.columns) == len(view.columns)
            and view.columns.keys() != dict(inner.columns).keys()
        ):
            # CREATE VIEW can rename the columns.
            inner = replace(inner, columns=tuple(zip(view.columns, (value for _, value in inner.columns), strict=True)))
        return Source("", inner)

    def _hides_a_table(self, view: Table) -> bool:
        """An authorized view may read what we, and so the flow, cannot watch."""
        try:
            names = {table_name(node) for node in _parsed(view.sql).find_all(exp.Table)}
        except SqlglotError:
            names = qualified_names(view.sql)
        for id_ in filter(None, (resource_named(name, view.id.project) for name in sorted(names))):
            if id_.dataset_id != view.id.dataset_id and not self._catalog.can_watch(id_):
                return True
            if not id_.is_sharded and self._catalog.table(id_).kind == "hidden":
                return True
        return False

    def _wildcard(self, prefix: str, text: Text) -> Source:
        dataset, _, stem = prefix.rpartition(".")
        if (anchor := resource_named(f"{dataset}._", text.project)) is None:
            raise NotUnderstoodError(prefix)
        known = [each for each in self._sharded if each.dataset_id == anchor.dataset_id]
        for shards in sorted(known, key=str, reverse=True):
            end = stem.removeprefix(shards.name)
            if stem.startswith(shards.name) and _AFTER_PREFIX.fullmatch(f"_{end}"):
                return self._scan(Table(shards, "shards", is_dated=True), text, end)
        if match := re.fullmatch(r"(.*_)(\d{0,8})", stem):
            tables = self._catalog.tables_under(anchor.dataset_id, match[1])
            is_dated = not tables or any(Shard.parse(table.name, match[1]) for table in tables)
            return self._scan(Table(anchor.sibling(match[1]), "shards", is_dated=is_dated), text, match[2])
        # No id stands for a wildcard that ends otherwise, so its tables are watched one by one.
        self.reading.unwatchable.add(f"new tables under {anchor.dataset_id}.{stem}*")
        tables = self._catalog.tables_under(anchor.dataset_id, stem)
        return Source("", self.obscured([self._scan(Table(id_, "table"), text).relation for id_ in tables]))

    def _scan(self, table: Table, text: Text, prefix_end: str = "") -> Source:
        scan = Scan(table, text.views, prefix_end)
        self.reading.scans.append(scan)
        columns = {name: Variable(scan, name, kind) for name, kind in table.columns.items()}
        pseudo = {}
        if table.kind == "shards":
            pseudo = {SUFFIX: "STRING"}
        elif table.date_column == INGESTION_TIME:
            pseudo = {INGESTION_TIME: "TIMESTAMP", "_partitiondate": "DATE"}
        hidden = {name: Variable(scan, name, kind) for name, kind in pseudo.items()}
        scan.dates = [*hidden.values(), *(each for name, each in columns.items() if name.lower() == table.date_column)]
        values = tuple((name, Value.of_column(column)) for name, column in columns.items())
        if table.is_complete:
            relation = Relation(values, frozenset([scan]), gained=(Value.of_column(Variable(scan, EVERY_COLUMN)),))
        else:
            relation = Relation(values, frozenset([scan]), (OpenScan(scan),))
        return Source("", relation, {name: Value.of_column(column) for name, column in hidden.items()})


def _called(function: Function, arguments: Mapping[str, Value | Relation], caller: Text) -> Text:
    return Text(function.id.project, arguments, caller.views, (*caller.callers, function.id))
