"""What can be read from a statement's text alone: the names it mentions, and a form that similar statements share."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from tests.support.sandbox import DATASET_PATTERN
from tests.support.zetasql.dialect import language
from tests.support.zetasql.service import call, messages

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|\#[^\n]*|/\*.*?\*/)
      |(?P<string>'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")
      |(?P<quoted>`[^`]*`)""",
    re.VERBOSE | re.DOTALL,
)
_NAME = r"(?:`[^`]+`|[\w-]+)"
_CALL = re.compile(rf"(?<![\w`.-])((?:{_NAME}\.)*{_NAME})\s*\(")
_CREATES_ROUTINE = re.compile(r"(?i)\s*CREATE\s+(?:(?:OR|REPLACE|TEMP\w*|TABLE|AGGREGATE)\s+)*(FUNCTION|PROCEDURE)\s")
_ALTERED = re.compile(rf"(?i)\s*ALTER\s+(?:TABLE|VIEW)\s+(?:IF\s+EXISTS\s+)?((?:{_NAME}\.)*{_NAME})")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d{1,6})?)?")
_RUN_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b[0-9a-f]{32,}\b")
_HASH_IN_CALL = re.compile(r"_[0-9a-f]{12}(?=`\()")
_DATASET = re.compile(rf"{DATASET_PATTERN}\w*")


@dataclass(frozen=True)
class Text:
    sql: str
    """The statement with `a.b.c` written as `a`.`b`.`c`, which is how BigQuery reads it and ZetaSQL does not."""
    shape: str
    """The same without what differs from one test to the next and cannot matter: dates, ids, and the names of
    scratch datasets, tables and generations of routines."""
    words: frozenset[str]
    tables: tuple[tuple[str, ...], ...]
    """In the order of the text."""
    calls: tuple[tuple[str, ...], ...]
    """Every name that stands before a parenthesis."""
    creates: tuple[str, ...] | None
    """The routine, if this is a CREATE of one."""
    is_procedure: bool


def anonymous(text: str) -> str:
    return re.sub(DATASET_PATTERN, "scratch", text)


def _split_path(token: re.Match) -> str:
    is_path = token["quoted"] and "roles/" not in token[0]
    return token[0].replace(".", "`.`") if is_path else token[0]


def _without_names(shape: str, code: str, tables, words: Counter) -> str:
    """Number the tables, but for one whose name is also used by itself. Their columns go into a verdict's key."""
    names = dict.fromkeys(path[-1] for path in tables if len(path) == 3)
    for number, name in enumerate(names):
        if words[name.lower()] == code.count(f"`.`{name}`") > 0:
            shape = shape.replace(f"`.`{name}`", f"`.`<table {number}>`")
    return _HASH_IN_CALL.sub("", shape)


@lru_cache(maxsize=4096)
def read(sql: str) -> Text:
    """Raises RefusedError on a syntax error."""
    sql = _TOKEN.sub(_split_path, sql)
    code = _TOKEN.sub(lambda token: token["quoted"] or " ", sql)
    shape = _DATE.sub(lambda date: "2000-01-01" + " 00:00:00" * (" " in date[0]), sql)
    # Numbering the datasets lets statements in different sandboxes share one parse.
    datasets = list(dict.fromkeys(_DATASET.findall(sql)))
    shape = _DATASET.sub(lambda name: f"scratch_{datasets.index(name[0])}", shape)
    real = {f"scratch_{number}": name for number, name in enumerate(datasets)}
    tables = tuple(tuple(real.get(part, part) for part in path) for path in _table_names(shape))
    if altered := _ALTERED.match(code):  # ZetaSQL leaves this one out.
        tables += (tuple(altered[1].replace("`", "").split(".")),)
    tables = tuple(sorted(tables, key=lambda path: code.find("`.`".join(path) + "`")))
    calls = [tuple(name.replace("`", "").removeprefix("SAFE.").split(".")) for name in _CALL.findall(code)]
    routine = _CREATES_ROUTINE.match(code)
    words = Counter(re.findall(r"\w+", code.lower()))
    return Text(
        sql,
        _without_names(_RUN_ID.sub("id", shape), code, tables, words),
        frozenset(words),
        tables,
        tuple(dict.fromkeys(calls)),
        calls[0] if routine else None,
        bool(routine) and routine[1].upper() == "PROCEDURE",
    )


@lru_cache(maxsize=4096)
def _table_names(sql: str) -> list[tuple[str, ...]]:
    request = messages.ExtractTableNamesFromStatementRequest(sql_statement=sql, options=language())
    return [tuple(name.table_name_segment) for name in call("ExtractTableNamesFromStatement", request).table_name]
