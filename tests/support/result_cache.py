"""Find the library's queries to which BigQuery's result cache could give an old answer. The engine has no cache."""

import re

from bqtools.library.routines import CONTENT_NAME

# What Google lists as keeping a query out of the cache.
_NEVER_CACHED = re.compile(r"CURRENT_(TIMESTAMP|DATE)\(|INFORMATION_SCHEMA|TABLESAMPLE|\*`")
_CALLED_DATASET = re.compile(r"`([^`]+)\.\w+`\s*\(")


class CacheCheck:
    """An engine observer. A cached answer ends when a table that was read changes; it may outlive any other change."""

    def __init__(self):
        self._found = []

    def __call__(self, observation):
        if observation.kind != "query" or not observation.procedure or _NEVER_CACHED.search(observation.text):
            return
        library = observation.procedure.rpartition(".")[0]
        if (unwatched := _unwatched(observation, library)) and _is_current(observation, library):
            self._found.append(f"{observation.procedure} reads {unwatched} without result_cache.bypass")

    def findings(self) -> list[str]:
        """Those since the last call."""
        found, self._found = self._found, []
        return list(dict.fromkeys(found))


def _is_current(observation, library: str) -> bool:
    """Upgrade tests also run the library of 0.1, whose routines are not named after their content."""
    return bool(CONTENT_NAME.search(observation.routine_ddl(f"{library}.run_flow") or ""))


def _unwatched(observation, library: str) -> str | None:
    if "__TABLES__`" in observation.text:
        return "__TABLES__"
    if set(_CALLED_DATASET.findall(observation.text)) - {library}:
        return "a function that may be replaced"
    return None
