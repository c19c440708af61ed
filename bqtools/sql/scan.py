"""Look at SQL text without parsing it."""

import re

_QUOTED_OR_COMMENT = re.compile(
    r"""(`[^`\n]*`)|--[^\n]*|#[^\n]*|/\*.*?\*/|('''|\"\"\"|'|")(?:\\.|[^\\])*?\2""", re.DOTALL
)
_TOKEN = re.compile(rf"{_QUOTED_OR_COMMENT.pattern}|\w+|\S", re.DOTALL)


def code_of(sql: str, *, keep_strings: bool = False) -> str:
    """The SQL with its comments and strings blanked out, and everything else where it was."""
    return _QUOTED_OR_COMMENT.sub(lambda m: m[0] if m[1] or (m[2] and keep_strings) else " " * len(m[0]), sql)


def tables_named(sql: str) -> set[str]:
    """The three-part names in the SQL, which include every table that it reads."""
    code = code_of(sql)
    quoted = re.findall(r"`([^`]+)`", code.replace("`.`", "."))
    return {*quoted, *re.findall(r"(?<![\w.:-])[\w:-]+(?:\.[\w:-]+){2,}", code.replace("`", ""))}


def without_layout(sql: str) -> str:
    """The SQL's words, symbols and strings, a space apart. Comments and white space make no difference to it."""
    return " ".join(match[0] for match in _TOKEN.finditer(code_of(sql, keep_strings=True)))
