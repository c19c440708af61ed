"""Inline SQL functions, table functions and views where they are used, so that they see the tables of the moment.

Each argument is evaluated once: a constant before the statement, anything else in a lambda or a subquery.
"""

import itertools
import re
from dataclasses import dataclass
from typing import Any, Self

from local_bigquery.catalog import names, routines
from local_bigquery.engine.database import quote
from local_bigquery.errors import BigQueryError
from local_bigquery.sql.rules import NODE_RULES, row_access
from sqlglot import exp

from bqtools.local import catalog, plans, sources, types
from bqtools.local.connection import VOLATILE
from bqtools.local.patching import replace
from bqtools.local.scope import Scope, Variable
from bqtools.local.types import Node

MAX_DEPTH = 32
STRINGS = re.compile(r"'[^']*'")
SIMPLE = re.compile(r"(getvariable\('[^']*'\)(\.\"\w+\")*|'[^']{0,200}'|\d+|NULL|TRUE|FALSE)")
_counter = itertools.count()


def type_of(data_type: Any) -> str | None:
    """Return the text of a type in the REST API's form."""
    return data_type and types.of_text(routines.sql_type(data_type))


@dataclass(frozen=True)
class Definition:
    name: str
    project: str
    body: str
    is_table: bool
    arguments: tuple[tuple[str, str | None], ...] = ()
    returns: str | None = None
    columns: tuple[tuple[str, str], ...] = ()

    def __deepcopy__(self, _: object) -> Self:
        return self

    @classmethod
    def of(cls, routine: Any) -> Self:
        reference, table = routine.routineReference, routine.returnTableType
        return cls(
            f"{reference.datasetId}.{reference.routineId}",
            reference.projectId,
            routine.definitionBody,
            routine.routineType == "TABLE_VALUED_FUNCTION",
            tuple((argument.name.lower(), type_of(argument.dataType)) for argument in routine.arguments or []),
            type_of(routine.returnType),
            tuple((column.name, str(type_of(column.type))) for column in (table.columns if table else [])),
        )

    def variables(self, varying: set[int]) -> dict[str, Variable]:
        slots = [f"{'row' if index in varying else 'argument'}:{index}" for index in range(len(self.arguments))]
        return {name: Variable(slot, kind) for slot, (name, kind) in zip(slots, self.arguments, strict=True)}

    def plan(self, scope: Scope, varying: set[int]) -> plans.Plan:
        if scope.depth > MAX_DEPTH:
            raise BigQueryError("invalidQuery", f"Too many nested views or functions at {self.name}")
        inner = scope.but(
            project_id=self.project,
            dataset_id=None,
            variables=self.variables(varying),
            parameters={},
            depth=scope.depth + 1,
        )
        found = plans.plan(self.body, inner, expression=not self.is_table)
        scope.needs |= found.needs
        scope.referenced |= found.referenced
        return found

    def outputs(self, scope: Scope) -> list[tuple[str, str]]:
        return plans.columns(self.plan(scope, set()), scope, list(self.variables(set()).values()))


_definitions: dict[str, Definition] = {}


def _stored(reference: catalog.Reference) -> Definition | bool:
    """Return a SQL function's definition, and otherwise whether there is such a routine."""
    routine = routines.load(*reference)
    if not hasattr(routine, "statement") or routine.routineType == "PROCEDURE":
        return bool(routine)
    if routine.etag not in _definitions:
        _definitions[routine.etag] = Definition.of(routine)
    return _definitions[routine.etag]


def _definition(name: str, scope: Scope) -> Any:
    if routine := scope.connection.temp_routines.get(name.lower()):
        return Definition.of(routine)
    return ("." in name or scope.dataset_id) and scope.need(_stored, scope.reference(name))


def _call(definition: Definition, arguments: list[Node]) -> Node:
    order = [name for name, _ in definition.arguments]
    named = {given.this.name.lower(): given.expression for given in arguments if isinstance(given, exp.Kwarg)}
    values = [given for given in arguments if not isinstance(given, exp.Kwarg)]
    values += [named[name] for name in order[len(values) :] if name in named]
    if not len(arguments) == len(values) == len(order):
        raise BigQueryError("invalidQuery", f"No matching signature for function {definition.name}")
    call = sources.Call(this=definition.name, expressions=values)
    per_row = (exp.Table, exp.AggFunc, exp.Window, exp.Rand, exp.Uuid)
    varying = {
        index
        for index, value in enumerate(values)
        for node in value.find_all(*per_row, exp.Anonymous)
        if isinstance(node, exp.Table) or (isinstance(node, per_row) and node.parent_select is None)
    }
    call.meta.update(definition=definition, varying=varying)
    return call


def calls(tree: Node) -> list[tuple[Node, Node, str]]:
    """Return each call of a function that is not built in, innermost first: its node, its arguments' and its name."""
    found = []
    for function in reversed(list(tree.find_all(exp.Anonymous))):
        node, parent, path = function, function.parent, []
        if isinstance(parent, exp.Table) and function.arg_key == "this":
            node, path = parent, [part for part in (parent.catalog, parent.db) if part]
        elif isinstance(parent, exp.Dot) and function.arg_key == "expression":
            node, path = parent, [part.name for part in parent.this.find_all(exp.Identifier, bfs=False)]
        if not function.name.startswith("bq.main."):
            found.append((node, function, ".".join([*path, function.name])))
    return found


def _find(tree: Node, scope: Scope) -> None:
    for table in list(tree.find_all(exp.Table)):
        resource = table is not names.target(tree) and sources.resource(table, scope)
        if resource and catalog.is_view(resource):
            query = (resource.view or resource.materializedView).query
            view = Definition(table.name, resource.tableReference.projectId, query, is_table=True)
            sources.stand_in(table, _call(view, []), dict(view.outputs(scope)), table.name)
    for node, function, name in calls(tree):
        definition, is_table = _definition(name, scope), isinstance(node, exp.Table)
        if is_table and "." in name and not getattr(definition, "is_table", False):
            raise BigQueryError("invalidQuery", f"Table-valued function not found: {name}")
        if definition is True and not is_table:
            # JavaScript and aggregate functions stay DuckDB macros.
            node.replace(exp.Anonymous(this=quote(*scope.reference(name)), expressions=function.expressions))
        if not isinstance(definition, Definition) or definition.is_table != is_table:
            continue
        call = _call(definition, function.expressions)
        if is_table:
            sources.stand_in(node, call, dict(definition.columns or definition.outputs(scope)), f"_{next(_counter)}")
        else:
            inferable = not definition.returns and all(kind for _, kind in definition.arguments)
            node.replace(plans.typed(call, definition.outputs(scope)[0][1] if inferable else definition.returns))


def _has_subquery(sql: str) -> bool:
    return bool(re.search(r"\bSELECT\b|bq\.main\.(search|json_flatten)\(", STRINGS.sub("", sql)))


def _inline(node: Node, scope: Scope) -> Node:
    if not isinstance(node, sources.Call):
        return node
    definition, given = node.meta["definition"], [plans.sql(argument) for argument in node.expressions]
    varying = node.meta["varying"] | {i for i, sql in enumerate(given) if "('row:" in sql or VOLATILE.search(sql)}
    varying = set() if definition.is_table else varying
    body, alias = definition.plan(scope, varying), f"_arguments{next(_counter)}"
    if not definition.is_table:
        scope.unfiltered += body.unfiltered
    values, bound = {}, {}
    for index, (sql, variable) in enumerate(zip(given, definition.variables(varying).values(), strict=True)):
        is_typed = node.expressions[index].meta.get("declared") == str(variable.type)
        value = sql if is_typed else types.coerce(sql, variable.type)
        is_cheap = SIMPLE.fullmatch(sql) and (is_typed or "STRUCT<" not in str(variable.type))
        if not is_cheap and index in varying:
            bound[f"a{index}"], value = value, f"{alias}.a{index}"
        elif not is_cheap and index not in node.meta["varying"]:
            value = plans.step(scope, value)
        values[variable.slot] = value
    for slot, value in body.steps.items():
        values[slot] = plans.step(scope, plans.substitute(value, values))
    sql = plans.substitute(body.sql if definition.is_table else body.value, values)
    if definition.columns:
        items = [f"{types.coerce(quote(name), kind)} AS {quote(name)}" for name, kind in definition.columns]
        return plans.raw(f"SELECT {', '.join(items)} FROM ({sql})")
    if definition.is_table:
        return plans.raw(sql)
    sql = types.coerce(sql, definition.returns)
    if not varying:
        return plans.raw(sql if VOLATILE.search(sql) else plans.step(scope, sql))
    if bound and _has_subquery(sql):
        sql = f"(SELECT {sql} FROM (SELECT {', '.join(f'{v} AS {name}' for name, v in bound.items())}) AS {alias})"
    elif bound:
        packed = ", ".join(f"{name} := {value}" for name, value in bound.items())
        sql = f"list_extract(list_transform([struct_pack({packed})], lambda {alias}: {sql}), 1)"
    return plans.raw(sql)


def install() -> None:
    plans.SOURCE_RULES.append(_find)
    NODE_RULES.insert(0, _inline)
    replace(row_access, "_view", lambda *_: None)
