"""`for_each`: one flow for each entry, with the entry's variables filled into its name and keys."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import jinja2

from bqtools.config.document import Document, Keys
from bqtools.config.model import NAME_PATTERN
from bqtools.library.templates import environment
from bqtools.text import nearest

_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)
_FORMS = "write a list of names, names with their variables as in `{fi: {site: fi}}`, or the name of a variable"


@dataclass(frozen=True)
class Entry:
    name: str
    variables: Mapping[str, Any]
    """Its own, and its name as `each`."""


def entries_of(document: Document, keys: Keys, written: object, variables: Mapping[str, Any]) -> list[Entry]:
    if isinstance(written, str):
        if written not in variables:
            raise document.error(keys, f"there is no such variable. {nearest(written, list(map(str, variables)))}")
        written = variables[written]
    if not isinstance(written, list | dict):
        raise document.error(keys, _FORMS)
    entries = []
    for name, own in written.items() if isinstance(written, dict) else ((name, None) for name in written):
        if isinstance(name, int | float):
            raise document.error((*keys, str(name)), f"YAML reads an entry as the number {name}: put it in quotes")
        if not isinstance(name, str) or not isinstance(own, dict | None):
            raise document.error((*keys, str(name)), _FORMS)
        if not re.fullmatch(NAME_PATTERN, str(name)):
            reason = f"{name!r} cannot name an entry: use up to 100 letters, digits, `_` and `-`"
            raise document.error((*keys, str(name)), reason)
        entries.append(Entry(str(name), {"each": str(name), **(own or {})}))
    return entries


@dataclass(frozen=True)
class Filler:
    """Fills in `{{ name }}` for one entry. A value that is nothing else keeps the variable's type."""

    document: Document
    entry: Entry
    variables: Mapping[str, Any]

    def filled(self, value: Any, keys: Keys) -> Any:
        match value:
            case str() if "{{" in value:
                return self._text(value, keys)
            case list():
                return [self.filled(item, (*keys, index)) for index, item in enumerate(value)]
            case dict():
                return {key: self.filled(item, (*keys, key)) for key, item in value.items()}
        return value

    def _text(self, text: str, keys: Keys) -> Any:
        variables = {**self.variables, **self.entry.variables}
        try:
            value = _compiled(text)(variables)
            return str(value) if isinstance(value, jinja2.Undefined) else value
        except (jinja2.TemplateError, ValueError, TypeError, ArithmeticError) as error:
            problem = str(error)
            if undefined := re.fullmatch(r"'(\w+)' is undefined", problem):
                problem = f"there is no variable `{undefined[1]}`. {nearest(undefined[1], list(map(str, variables)))}"
            raise self.document.error(keys, f"for the entry {self.entry.name}, {problem}") from None


@lru_cache(maxsize=4096)
def _compiled(text: str) -> Callable[[Mapping[str, Any]], Any]:
    if whole := _ONE_EXPRESSION.fullmatch(text):
        return environment().compile_expression(whole[1], undefined_to_none=False)
    return environment().from_string(text).render
