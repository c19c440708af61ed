"""Read a condition and find the field paths in it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp

from bqtools.files.actions.paths import Path, parse_path
from bqtools.files.actions.text import VARIABLE, fill_variables, variable
from bqtools.sql import literal

_STRING = r"""(?:\b[rRbB]{1,2})?(?P<quote>'''|\"\"\"|'|")(?:\\.|[^\\])*?(?P=quote)"""
_NAME = r"(?:`[^`]+`|@?\w+)"
_PATH = re.compile(rf"{_NAME}(?:\.{_NAME}|\[\s*(?:\d+|(?:SAFE_)?OFFSET\(\d+\))\s*\])*", re.IGNORECASE)
_PATH_NODES = (exp.Column, exp.Dot, exp.Bracket)
_NOT_TEXT = re.compile(r"true|false|-?(?:0|[1-9][0-9]{0,17})|-?(?:0|[1-9][0-9]{0,8})\.[0-9]{1,6}")


@dataclass(frozen=True)
class Use:
    """A path at one place in a condition."""

    node: exp.Expr
    path: Path
    start: int
    end: int
    is_element: bool
    """It starts at the alias of an `UNNEST(field)`, rather than at the event."""


def read_condition(text: str, variables: Mapping[str, Any]) -> tuple[str, list[Use]]:
    """The condition as GoogleSQL, and its paths from left to right."""
    try:
        sql = _plain_sql(text, variables)
        return sql, _find_uses(_parse(sql), sql)
    except sqlglot.ParseError as error:
        near = error.errors[0]["highlight"] if error.errors else text
        raise ValueError(f"{text!r} is not a GoogleSQL condition: check it near {near!r}") from error
    except (sqlglot.TokenError, RecursionError) as error:
        raise ValueError(f"{text!r} cannot be read: check its quotes and brackets") from error
    except ValueError as error:
        raise ValueError(f"in {text!r}, {error}") from error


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
    _refuse_mistakes(trees[0])
    return trees[0]


def _refuse_mistakes(tree: exp.Expr) -> None:
    if any(not each.find_ancestor(exp.Select) for each in tree.find_all(exp.AggFunc, exp.Window)):
        raise ValueError("a condition sees one event at a time: aggregate in a flow that reads this one")
    if any(
        not isinstance(each.this, (exp.Select, exp.SetOperation, *_PATH_NODES)) for each in tree.find_all(exp.Exists)
    ):
        raise ValueError("exists takes a field path with no quotes, as in exists(user.id)")
    if any(isinstance(each.parent, exp.EQ | exp.NEQ) for each in tree.find_all(exp.Null)):
        raise ValueError("nothing equals NULL: write exists(field), or field IS NULL")
    for unnest in tree.find_all(exp.Unnest):
        if _unnests_a_field(unnest) and isinstance(unnest.parent, exp.From | exp.Join) and not unnest.args.get("alias"):
            raise ValueError("UNNEST needs an alias (UNNEST(items) AS i, then i.price); a key is event_params.<key>")


def _find_uses(tree: exp.Expr, sql: str) -> list[Use]:
    uses = []
    for column in tree.find_all(exp.Column):
        first, query = column.parts[0], column.find_ancestor(exp.Select)
        match = _PATH.match(sql, first.meta["start"]) if "start" in first.meta else None
        alias = _alias_of(column)
        is_element = bool(alias and alias.arg_key == "alias" and _unnests_a_field(alias.parent))
        # What a subquery takes from a table, or names itself, is not a field.
        if not match or (query and query.find(exp.Table)) or (alias and not is_element):
            continue
        after = sql[match.end() :]
        if after.lstrip().startswith("("):
            continue
        if after.lstrip().startswith("["):
            raise ValueError(f"the index after {match[0]} must be a plain number, as in items[0]")
        if dashed := re.match(r"-[A-Za-z_]\w*", after):
            raise ValueError(f"{match[0]}{dashed[0]} is unclear: put a name in backticks, or spaces around a minus")
        node: exp.Expr = column
        while isinstance(node.parent, exp.Dot | exp.Bracket) and node.arg_key == "this":
            node = node.parent
        path = parse_path(re.sub(r"(`[^`]+`)|\[\D*(\d+)[^\]]*\]", lambda m: m[1] or f"[{m[2]}]", match[0]))
        uses.append(Use(node, path, *match.span(), is_element))
    return sorted(uses, key=lambda use: use.start)


def _alias_of(column: exp.Column) -> exp.Expr | None:
    """The alias or offset, in a subquery around a column, that the column's first name refers to."""
    query, inside = column.find_ancestor(exp.Select), column.find_ancestor(exp.Unnest)
    while query:
        offsets = [each.args["offset"] for each in query.find_all(exp.Unnest) if each.args.get("offset")]
        for alias in [*query.find_all(exp.TableAlias), *offsets]:
            names = {each.name for each in alias.find_all(exp.Identifier)}
            if column.parts[0].name in names and alias.parent is not inside:
                return alias
        query = query.find_ancestor(exp.Select)
    return None


def _unnests_a_field(node: exp.Expr | None) -> bool:
    return isinstance(node, exp.Unnest) and isinstance(node.expressions[0], _PATH_NODES)
