"""SQL functions written in Python, for those whose result depends on their arguments' GoogleSQL types."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from local_bigquery.sql.dialect import macro
from sqlglot import exp

from bqtools.local import plans, types
from bqtools.local.types import Node


class Value(NamedTuple):
    """A value as DuckDB writes it in JSON, with its GoogleSQL type."""

    data: Any
    type: str

    @property
    def parts(self) -> list["Value"]:
        """The elements of an array or the fields of a struct."""
        if inner := types.element(self.type):
            return [Value(item, inner) for item in self.data]
        items = self.data.values() if isinstance(self.data, dict) else self.data
        return [Value(item, kind) for item, (_, kind) in zip(items, types.members(self.type), strict=True)]

    @property
    def bytes(self) -> bytes:
        return re.sub(r"\\x(..)", lambda match: chr(int(match[1], 16)), self.data).encode("latin-1")


FUNCTIONS: dict[str, tuple[Callable[..., str | None], bool]] = {}
"""By name, the function and whether it gives NULL when its first argument is NULL."""
MACRO = """
CREATE MACRO _python(name, safe, arguments) AS list_transform(
    [arguments], lambda _row: _apply(name, safe, typeof(_row), to_json(_row), struct_extract_at(_row, 1) IS NULL)
)[1]
"""


def apply(name: str, safe: bool, kind: str, row: str, first_is_null: bool) -> str | None:
    function, strict = FUNCTIONS[name]
    if strict and first_is_null:
        return None
    try:
        return function(*Value(json.loads(row, parse_float=Decimal), types.of_typeof(kind)).parts)
    except ValueError:
        if safe:
            return None
        raise


def replace(node: Node, name: str, arguments: list[Node], returns: str) -> None:
    """Put a call of one of FUNCTIONS in a node's place. Each gives text, which is JSON if it returns an array."""
    if safe := isinstance(node.parent, exp.SafeFunc):
        node = node.parent
    row = exp.Anonymous(this="row", expressions=arguments)
    call = macro("_python", exp.Literal.string(name), exp.convert(safe), row)
    node.replace(plans.typed(plans.typed(call, "JSON") if types.element(returns) else call, returns))
