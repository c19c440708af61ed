"""Write a function's body out in place of its call."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from bqtools.deploy.live import Definition
from bqtools.sql.routine import Routine
from bqtools.sql.scan import code_of

_WORD = re.compile(r"(?:`[^`]*`|\bAS\s+\w+|[.@]\w+)|\b(\w+)\b(?!\s*(?:=>|\())", re.IGNORECASE)
_NAMED_ARGUMENT = re.compile(r"\s*(\w+)\s*=>(.*)", re.DOTALL)


@dataclass(frozen=True)
class Body:
    """The SQL of a view or a function."""

    sql: str
    parameters: tuple[str, ...] = ()

    @classmethod
    def of_ddl(cls, routine: Routine) -> "Body":
        definition = Definition.of_routine(routine)
        parameters, _ = _split(f"{definition.arguments})", 0, opening="(<", closing=")>")
        return cls(definition.body, tuple(each.split()[0] for each in parameters if each))

    def called_at(self, sql: str, position: int) -> tuple[str, int]:
        """The body, given the arguments in the parentheses that follow `position`, and where those end."""
        arguments, end = _split(sql, code_of(sql).index("(", position) + 1, opening="([", closing=")]")
        values = {}
        for parameter, argument in zip(self.parameters, arguments, strict=False):
            named = _NAMED_ARGUMENT.fullmatch(argument)
            name, value = named.groups() if named else (parameter, argument)
            values[name.lower()] = f"({value})"
        return with_arguments(self.sql, values), end


def with_arguments(sql: str, values: Mapping[str, str]) -> str:
    """The SQL with these expressions in place of the parameters, whose names are in lower case."""
    for match in reversed(list(_WORD.finditer(code_of(sql)))):
        if match[1] and match[1].lower() in values:
            sql = sql[: match.start()] + values[match[1].lower()] + sql[match.end() :]
    return sql


def _split(sql: str, start: int, *, opening: str, closing: str) -> tuple[list[str], int]:
    """The items of a list up to its closing bracket, without comments, and the position after that."""
    code, text = code_of(sql), code_of(sql, keep_strings=True)
    items, depth = [], 0
    for position in range(start, len(code)):
        depth += (code[position] in opening) - (code[position] in closing)
        if depth < 0 or (depth == 0 and code[position] == ","):
            items.append(text[start:position].strip())
            start = position + 1
        if depth < 0:
            break
    return items, start
