"""Turn one statement's SQL into that of another, which differs only in the names of scratch datasets and tables."""

import functools
import re
from collections import Counter
from typing import Any, NamedTuple

_SCRATCH_DATASET = re.compile(r"(?<=\.)\w*[0-9a-f]{12}\w*(?=[.`])")
_TABLE = re.compile(r"(`[\w-]+\.\w+\.)([a-z][a-z0-9_]*)`(?!\s*\()")
_QUOTED = re.compile(r'"(\w+)"')


class Names(NamedTuple):
    datasets: list[str]
    tables: list[str]


def _rename(text: str, names: dict[str, str]) -> str:
    return functools.reduce(lambda done, name: done.replace(name, names[name]), names, text)


def pattern(text: str) -> tuple[str, Names]:
    """Return a statement without its names, and those. A table keeps its name if that is also used outside paths."""
    words, in_paths = Counter(re.findall(r"\w+", text.lower())), Counter(name for _, name in _TABLE.findall(text))
    tables = [name for name, count in in_paths.items() if words[name] == count]
    text = _TABLE.sub(lambda path: f"{path[1]}\1{tables.index(path[2])}`" if path[2] in tables else path[0], text)
    datasets = list(dict.fromkeys(_SCRATCH_DATASET.findall(text)))
    return _rename(text, {name: f"\0{index}" for index, name in enumerate(datasets)}), Names(datasets, tables)


class Move:
    """The change from the names of one statement to those of another with the same pattern."""

    def __init__(self, old: Names, new: Names) -> None:
        self._datasets = dict(zip(old.datasets, new.datasets, strict=True))
        self._tables = {was: now for was, now in zip(old.tables, new.tables, strict=True) if was != now}

    def is_safe_in(self, sql: list[str], tables: set[str], context: str) -> bool:
        """Tell whether the datasets can be renamed one by one, and each old table's name stands for nothing else.

        `tables` are those that the translation looked up, and `context` is all else that it rests on.
        """
        for was, now in self._datasets.items():
            if any(was in other and not was == other == now for other in self._datasets.values()):
                return False
        if not self._tables:
            return True
        elsewhere = " ".join([context, *(_QUOTED.sub(" ", part) for part in sql)])
        return self._tables.keys() <= tables - set(re.findall(r"\w+", elsewhere.lower()))

    def text(self, sql: str) -> str:
        sql = _rename(sql, self._datasets)
        return _QUOTED.sub(lambda name: f'"{self._tables.get(name[1], name[1])}"', sql) if self._tables else sql

    def reference(self, reference: Any) -> tuple[str, str, str]:
        project, dataset, name = reference
        return project, self._datasets.get(dataset, dataset), self._tables.get(name, self._datasets.get(name, name))
