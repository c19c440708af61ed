"""Look at SQL text without parsing it."""

import hashlib
import re

_QUOTED_OR_COMMENT = re.compile(
    r"""(`[^`\n]*`)|--[^\n]*|#[^\n]*|/\*.*?\*/|('''|\"\"\"|'|")(?:\\.|[^\\])*?\2""", re.DOTALL
)
_TOKEN = re.compile(rf"{_QUOTED_OR_COMMENT.pattern}|\w+|\S", re.DOTALL)

# The library applies these to live routines and views. RE2 and Python read them alike. \x27 and \x22 are the
# quotes, so that a pattern can stand in any SQL string.
_STRING = "|".join(
    [
        *(rf"{quote}{{3}}(?:\\[\s\S]|[^\\])*?{quote}{{3}}" for quote in (r"\x27", r"\x22")),
        *(rf"{quote}(?:\\.|[^\\{quote}])*{quote}" for quote in (r"\x27", r"\x22")),
    ]
)
_COMMENT = r"--[^\n]*|#[^\n]*|/\*[\s\S]*?\*/"
# Its group is what to keep of a match: a quoted name, but no string or comment.
NOT_CODE_PATTERN = rf"(`[^`\n]*`)|{_STRING}|{_COMMENT}"
TOKEN_PATTERN = rf"`[^`\n]*`|{_STRING}|{_COMMENT}|\w+|\S"
_PART = r"(?:`[^`\n]*`|[\w-]+)"
# What may be a table or a routine: a path after FROM or JOIN, one that is called, or one with three parts.
NAME_PATTERN = "|".join(
    [
        rf"\b(?i:FROM|JOIN)\s+{_PART}(?:\.{_PART})+",
        rf"{_PART}(?:\.{_PART})+\(",
        rf"{_PART}(?:\.{_PART}){{2,}}",
        r"`[^`\n]*\.[^`\n]*`",
    ]
)
# What to take off such a match.
NAME_TRIM_PATTERN = r"(?i)^(?:FROM|JOIN)\s+|[`(]"


def code_of(sql: str, *, keep_strings: bool = False) -> str:
    """The SQL with its comments and strings blanked out, and everything else where it was."""
    return _QUOTED_OR_COMMENT.sub(lambda m: m[0] if m[1] or (m[2] and keep_strings) else " " * len(m[0]), sql)


def tables_named(sql: str) -> set[str]:
    """The three-part names in the SQL, which include every table that it reads."""
    code = code_of(sql)
    quoted = re.findall(r"`([^`]+)`", code.replace("`.`", "."))
    return {*quoted, *re.findall(r"(?<![\w.:-])[\w:-]+(?:\.[\w:-]+){2,}", code.replace("`", ""))}


def qualified_names(sql: str) -> set[str]:
    """Whatever might name a table or a routine, as the library finds it. Some are paths of columns."""
    found = re.findall(NAME_PATTERN, re.sub(NOT_CODE_PATTERN, r"\1", sql), re.ASCII)
    return {re.sub(NAME_TRIM_PATTERN, "", name) for name in found}


def code_hash(text: str, *, is_sql: bool = True) -> str:
    """The hash that the library gives the body of a routine or view."""
    if is_sql:
        tokens = re.findall(TOKEN_PATTERN, text, re.ASCII)
        text = " ".join(token for token in tokens if not token.startswith(("--", "#", "/*")))
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()[:15]


def without_layout(sql: str) -> str:
    """The SQL's words, symbols and strings, a space apart. Comments and white space make no difference to it."""
    return " ".join(match[0] for match in _TOKEN.finditer(code_of(sql, keep_strings=True)))
