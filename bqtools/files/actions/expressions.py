"""Conditions: GoogleSQL over field paths.

The parser only finds the paths and the types that they need. The SQL that runs is the user's own text with each path
replaced, so nothing depends on how the parser would write it back.
"""

import re
from dataclasses import replace

from sqlglot import exp

from bqtools.files.actions.inference import kind_of, wanted
from bqtools.files.actions.parsing import Use, read_condition
from bqtools.files.actions.paths import show
from bqtools.files.actions.pipeline import Pipeline, Problem
from bqtools.files.actions.values import NUMBERS, Field, Kind, describe_mismatch
from bqtools.sql import identifier, literal

_ORDERINGS: dict[type, str] = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}
_TAKE_JSON = (exp.JSONType, exp.JSONFormat, exp.Int64, exp.LaxInt64, exp.LaxFloat64, exp.LaxBool, exp.LaxString)


class Condition:
    """One condition as SQL, and the values in it that might not convert."""

    def __init__(self, text: str, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._values = pipeline.values
        self.problems: list[Problem] = []
        self.sql, uses = read_condition(text, pipeline.context.variables)
        self._uses = {id(use.node): use for use in uses}
        edits = [edit for use in uses if (edit := self._edit(use))]
        for start, end, sql in reversed(edits):
            self.sql = self.sql[:start] + sql + self.sql[end:]

    def _field(self, use: Use) -> Field:
        if use.is_element:
            return Field(self._values.member(identifier(use.path[0]), use.path[1:], is_object=True), "str", is_raw=True)
        return self._pipeline.read(use.path)

    def _declared(self, node: exp.Expr) -> Kind | None:
        field = self._field(self._uses[id(node)]) if id(node) in self._uses else None
        return field.kind if field and not field.holds_json else None

    def _edit(self, use: Use) -> tuple[int, int, str] | None:
        """The span of the condition to replace, and its SQL."""
        field, parent = self._field(use), use.node.parent
        if isinstance(parent, exp.Exists):
            opening = re.search(r"\w+\s*\(\s*$", self.sql[: use.start])
            return opening.start() if opening else use.start, use.end, f"({self._values.exists(field)}"
        if parent and type(parent) in _ORDERINGS and self._are_both_untyped(parent):
            return self._order(parent) if use.node.arg_key == "this" else None
        if isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null):
            sql = f"NULLIF({self._values.exists(field)}, FALSE)"
        elif isinstance(parent, _TAKE_JSON):
            sql = self._values.json(field)
        elif isinstance(parent, exp.Unnest) and isinstance(parent.parent, exp.From | exp.Join):
            sql = self._values.macros.elements(self._values.json(field))
        elif isinstance(parent, exp.Unnest) and self._is_searched_for_a_number(parent):
            texts = self._values.convert(field, "array")
            sql = f"ARRAY(SELECT CAST(_text AS NUMERIC) FROM UNNEST({texts}) AS _text WHERE _text != '')"
        else:
            sql = self._as(wanted(use.node, self._declared), use)
        return use.start, use.end, sql

    def _are_both_untyped(self, comparison: exp.Expr) -> bool:
        return all(id(side) in self._uses and not self._declared(side) for side in comparison.iter_expressions())

    def _is_searched_for_a_number(self, unnest: exp.Unnest) -> bool:
        return isinstance(unnest.parent, exp.In) and kind_of(unnest.parent.this, self._declared) in NUMBERS

    def _order(self, comparison: exp.Expr) -> tuple[int, int, str]:
        """Two fields are ordered as numbers if both are numbers, so that "9" comes before "10", and else as text."""
        left, right = self._uses[id(comparison.this)], self._uses[id(comparison.expression)]
        texts, operator = [self._as(None, left), self._as(None, right)], f" {_ORDERINGS[type(comparison)]} "
        as_numbers = operator.join(map(self._values.macros.num, texts))
        return left.start, right.end, f"COALESCE({as_numbers}, {operator.join(texts)})"

    def _as(self, kind: Kind | None, use: Use) -> str:
        field = self._field(use)
        if not field.holds_json:
            if field.kind == "array" and kind not in (None, "array"):
                raise ValueError(_is_an_array(use))
            is_text_for_other = field.kind == "str" and kind not in (None, "str")
            is_other_for_text = kind == "str" and field.kind in (*NUMBERS, "bool")
            if not (is_text_for_other or is_other_for_text):
                return field.column
        kind = kind or "str"
        sql = self._values.scalar(field) if kind == "str" else self._values.convert(field, kind)
        if field.is_raw and not (use.is_element or field.is_typed_by_use or "json" in (field.kind, kind)):
            self._pipeline.fields[use.path] = replace(field, kind=kind, is_typed_by_use=True)
        if kind == "array":
            return sql
        other = f"{describe_mismatch(use.path, kind)}: correct the file, convert the field first, or use SAFE_CAST"
        if use.is_element:
            # Inside a subquery there is no way to mark the event.
            message = f"{literal(f'{self._pipeline.title}: {other}. It is in ')} || object_name"
            return f"IF({self._values.exists(field)} AND {sql} IS NULL, ERROR({message}), {sql})"
        message = f"IF(JSON_TYPE({self._values.json(field)}) = 'array', {literal(_is_an_array(use))}, {literal(other)})"
        self.problems.append(Problem(f"{self._values.exists(field)} AND {sql} IS NULL", message, field))
        return sql


def _is_an_array(use: Use) -> str:
    return f"{show(use.path)} is an array: write 'x' IN UNNEST({show(use.path)}), or expand the array first"
