"""SQL functions and table functions, which BigQuery inlines before it decides what to read."""

from functools import lru_cache

from sqlglot import exp

from bqtools.local import plans
from bqtools.local.observation import Observation


def call_of(node: exp.Expr) -> tuple[str, list[exp.Expr]] | None:
    """The name and the arguments, if the node calls something that is not built in."""
    if isinstance(node, exp.Anonymous):
        return node.name, node.expressions
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Anonymous):
        return ".".join(filter(None, (node.catalog, node.db, node.this.name))), node.this.expressions
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Anonymous):
        path = [name.name for name in node.this.find_all(exp.Identifier, bfs=False)]
        return ".".join([*path, node.expression.name]), node.expression.expressions
    return None


def definition(name: str, catalog: Observation) -> tuple[list[str], str, bool] | None:
    """A SQL routine's argument names, its body, and whether that is an expression. JavaScript is opaque."""
    routine = catalog.routine(name) if catalog.routine_ddl(name) else None
    if not routine:
        return None
    names = [argument["name"].lower() for argument in routine.get("arguments") or ()]
    return names, routine["definitionBody"], routine["routineType"] == "SCALAR_FUNCTION"


def parse(text: str, is_expression: bool = False) -> exp.Expr:
    """The engine's own tree of a text. It is shared, so it must not be changed."""
    tree: exp.Expr = plans.parse(text, True).expressions[0].this.this if is_expression else plans.parse(text)
    return tree


def may_read(text: str, is_expression: bool, catalog: Observation) -> bool:
    """Most of a procedure's statements name no table, not even through a function, and need no tracing."""
    names_table, calls = _mentions(text, is_expression)
    return names_table or any(may_read(*found[1:], catalog) for name in calls if (found := definition(name, catalog)))


@lru_cache(maxsize=4096)
def _mentions(text: str, is_expression: bool) -> tuple[bool, set[str]]:
    nodes = list(parse(text, is_expression).walk())
    ctes = {node.alias for node in nodes if isinstance(node, exp.CTE)}
    tables = [node for node in nodes if isinstance(node, exp.Table) and not call_of(node)]
    calls = {call[0] for node in nodes if (call := call_of(node)) and not call[0].startswith("bq.main.")}
    return any(table.db or table.name not in ctes for table in tables), calls
