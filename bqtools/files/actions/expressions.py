"""Conditions: GoogleSQL over field paths.

The parser only finds the paths and the types that they need. The SQL that runs is the user's own text with each path
replaced, so nothing depends on how the parser would write it back.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import sqlglot
from sqlglot import exp

from bqtools.files.actions.inference import kind_of, wanted
from bqtools.files.actions.paths import Path, parse_path, show
from bqtools.files.actions.pipeline import Pipeline, Problem
from bqtools.files.actions.text import VARIABLE, fill_variables, variable
from bqtools.files.actions.values import NUMBERS, Field, Kind, describe_mismatch
from bqtools.sql import literal

_STRING = r"""(?:\b[rRbB]{1,2})?(?P<quote>'''|\"\"\"|'|")(?:\\.|[^\\])*?(?P=quote)"""
_NAME = r"(?:`[^`]+`|@?\w+)"
_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|\[\s*(?:\d+|(?:SAFE_)?OFFSET\(\d+\))\s*\])*", re.IGNORECASE)
_NOT_TEXT = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,17})|-?(?:0|[1-9][0-9]{0,8})\.[0-9]{1,6}")
_ORDERINGS: dict[type, str] = {exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<="}


def _plain_sql(text: str, variables: Mapping[str, Any]) -> str:
    """Without comments, with `=` for `==`, and with a literal for each variable."""

    def rewrite(match: re.Match[str]) -> str:
        token = match[0]
        if match["quote"] and re.search(VARIABLE, token):
            return literal(fill_variables(sqlglot.tokenize(token, read="bigquery")[0].text, variables))
        if name := re.fullmatch(VARIABLE, token):
            value = variable(name[1], variables)
            # `--var least=5` gives text, and must mean what `least: 5` does.
            value = json.loads(value) if isinstance(value, str) and _NOT_TEXT.fullmatch(value) else value
            return f"({literal(value)})" if isinstance(value, int | float) else literal(value)
        return "=" if token == "==" else " " if match["comment"] else token

    tokens = rf"{_STRING}|`[^`]*`|(?P<comment>(?:--|#)[^\n]*|/\*.*?\*/)|{VARIABLE}|=="
    return re.sub(tokens, rewrite, text, flags=re.DOTALL).strip()


def _parse(sql: str) -> exp.Expr:
    """Parse a copy of the same length in which every quoted, `@` or non-ASCII name is an ordinary one."""
    masked = re.sub(
        rf"{_STRING}|`[^`]*`|@|[^\x00-\x7f]", lambda m: m[0] if m["quote"] else "_" * len(m[0]), sql, flags=re.DOTALL
    )
    trees = sqlglot.parse(masked, read="bigquery")
    if len(trees) != 1 or masked.endswith(";") or not isinstance(trees[0], exp.Condition | exp.Subquery):
        raise ValueError("it must be one condition, such as event_name == 'purchase'")
    if any(not each.find_ancestor(exp.Select) for each in trees[0].find_all(exp.AggFunc, exp.Window)):
        raise ValueError("a condition sees one event at a time: aggregate in a flow that reads this one")
    return trees[0]


class Condition:
    """One condition as SQL, and the values in it that might not convert."""

    def __init__(self, text: str, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._values = pipeline.values
        self._edits: dict[int, tuple[int, str]] = {}
        self.problems: list[Problem] = []
        try:
            self._text = _plain_sql(text, pipeline.context.variables)
            tree = _parse(self._text)
        except sqlglot.ParseError as error:
            near = error.errors[0]["highlight"] if error.errors else text
            raise ValueError(f"{text!r} is not a GoogleSQL condition: check it near {near!r}") from error
        except (sqlglot.TokenError, RecursionError) as error:
            raise ValueError(f"{text!r} cannot be read: check its quotes and brackets") from error
        except ValueError as error:
            raise ValueError(f"in {text!r}, {error}") from error
        self._uses = self._find_paths(tree)
        for node, path, start, end in self._uses.values():
            self._replace(node, path, start, end)
        self.sql = self._text
        for start, (end, sql) in sorted(self._edits.items(), reverse=True):
            self.sql = self.sql[:start] + sql + self.sql[end:]

    def _find_paths(self, tree: exp.Expr) -> dict[int, tuple[exp.Expr, Path, int, int]]:
        """Each field path by the id of its node, from left to right. Names that a subquery defines are not fields."""
        local = {name.name for alias in tree.find_all(exp.TableAlias) for name in alias.find_all(exp.Identifier)}
        local |= {unnest.args["offset"].name for unnest in tree.find_all(exp.Unnest) if unnest.args.get("offset")}
        uses = []
        for column in tree.find_all(exp.Column):
            first, query = column.parts[0], column.find_ancestor(exp.Select)
            match = _PATH.match(self._text, first.meta["start"]) if "start" in first.meta else None
            if not match or (query and (first.name in local or query.find(exp.Table))):
                continue
            if self._text[match.end() :].lstrip().startswith("("):
                continue
            node: exp.Expr = column
            while isinstance(node.parent, exp.Dot | exp.Bracket) and node.arg_key == "this":
                node = node.parent
            if self._text[match.end() :].lstrip().startswith("["):
                raise ValueError(f"the index after {match[0]} must be a plain number, as in items[0]")
            path = parse_path(re.sub(r"(`[^`]+`)|\[\D*(\d+)[^\]]*\]", lambda m: m[1] or f"[{m[2]}]", match[0]))
            uses.append((node, path, *match.span()))
        return {id(use[0]): use for use in sorted(uses, key=lambda use: use[2])}

    def _declared(self, node: exp.Expr) -> Kind | None:
        field = self._pipeline.read(self._uses[id(node)][1]) if id(node) in self._uses else None
        return field.kind if field and not field.holds_json else None

    def _replace(self, node: exp.Expr, path: Path, start: int, end: int) -> None:
        field, parent = self._pipeline.read(path), node.parent
        if isinstance(parent, exp.Exists):
            opening = re.search(r"\w+\s*\(\s*$", self._text[:start])
            self._edits[opening.start() if opening else start] = (end, f"({self._values.exists(field)}")
        elif isinstance(parent, exp.Is) and isinstance(parent.expression, exp.Null):
            self._edits[start] = (end, f"NULLIF({self._values.exists(field)}, FALSE)")
        elif parent and type(parent) in _ORDERINGS and self._are_both_untyped(parent):
            if node.arg_key == "this":
                self._order(parent, start)
        elif isinstance(parent, exp.JSONType):
            self._edits[start] = (end, self._values.json(field))
        elif isinstance(parent, exp.Unnest) and self._is_searched_for_a_number(parent):
            elements = self._values.convert(field, "array")
            numbers = f"ARRAY(SELECT SAFE_CAST(_text AS NUMERIC) FROM UNNEST({elements}) AS _text WHERE _text != '')"
            self._edits[start] = (end, numbers)
        else:
            self._edits[start] = (end, self._as(wanted(node, self._declared), path, field))

    def _are_both_untyped(self, comparison: exp.Expr) -> bool:
        return all(id(side) in self._uses and not self._declared(side) for side in comparison.iter_expressions())

    def _is_searched_for_a_number(self, unnest: exp.Unnest) -> bool:
        return isinstance(unnest.parent, exp.In) and kind_of(unnest.parent.this, self._declared) in NUMBERS

    def _order(self, comparison: exp.Expr, start: int) -> None:
        """Two fields are ordered as numbers if both are numbers, so that "9" comes before "10", and else as text."""
        uses = [self._uses[id(side)] for side in (comparison.this, comparison.expression)]
        texts = [self._as(None, path, self._pipeline.read(path)) for _, path, _, _ in uses]
        operator = f" {_ORDERINGS[type(comparison)]} "
        as_numbers = operator.join(map(self._values.macros.num, texts))
        self._edits[start] = (uses[1][3], f"COALESCE({as_numbers}, {operator.join(texts)})")

    def _as(self, kind: Kind | None, path: Path, field: Field) -> str:
        if not field.holds_json:
            if field.kind == "array" and kind not in (None, "array"):
                raise ValueError(f"{show(path)} is an array: write 'x' IN UNNEST({show(path)})")
            is_text_for_other = field.kind == "str" and kind not in (None, "str")
            is_other_for_text = kind == "str" and field.kind in (*NUMBERS, "bool")
            if not (is_text_for_other or is_other_for_text):
                return field.column
        kind = kind or "str"
        sql = self._values.scalar(field) if kind == "str" else self._values.convert(field, kind)
        if field.is_raw and not field.is_typed_by_use and field.kind != "json" and kind != "json":
            self._pipeline.fields[path] = replace(field, kind=kind, is_typed_by_use=True)
        if kind != "array":
            self.problems.append(self._mismatch(path, field, kind, sql))
        return sql

    def _mismatch(self, path: Path, field: Field, kind: Kind, sql: str) -> Problem:
        name = show(path)
        is_array = literal(f"{name} is an array: write 'x' IN UNNEST({name}), or expand the array first")
        other = literal(f"{describe_mismatch(path, kind)}: correct the file, or test for such values in the condition")
        message = f"IF(JSON_TYPE({self._values.json(field)}) = 'array', {is_array}, {other})"
        return Problem(f"{self._values.exists(field)} AND {sql} IS NULL", message, field)
