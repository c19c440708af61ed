"""The tables, views and functions that SQL names, each fetched once. None of these requests is billed."""

import re
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.sql import ResourceId
from bqtools.sql.scan import code_of

T = TypeVar("T")

_PART = r"(?:`[^`\n]*`|\w[\w:-]*)"
_PATH = re.compile(
    rf"(?P<lead>\b(?:FROM|JOIN|TABLE)\b[\s(]*|,\s*)?(?!(?:FROM|JOIN|TABLE)\b(?![.-]))"
    rf"(?P<path>{_PART}(?:\.{_PART})*)(?=(?P<call>\s*\()?)|\w+",
    re.IGNORECASE,
)
_BUILT_IN = {"SAFE", "NET", "HLL_COUNT", "KLL_QUANTILES", "KEYS", "AEAD", "ML", "AI", "OBJ"}


@dataclass(frozen=True)
class Reference:
    """A place in SQL that may name a table or call a function. Some are paths of columns."""

    id: ResourceId
    start: int
    end: int
    is_call: bool


def references(sql: str, project: str) -> Iterator[Reference]:
    """`project` completes the names that have none. A wildcard gives its prefix."""
    for match in _PATH.finditer(code_of(sql)):
        name = (match["path"] or "").replace("`", "")
        if "." not in name or not (match["lead"] or match["call"]) or name.partition(".")[0].upper() in _BUILT_IN:
            continue
        with suppress(ValueError):
            id_ = ResourceId.parse(f"{project}.{name}" if name.count(".") == 1 else name)
            yield Reference(id_, *match.span("path"), is_call=bool(match["call"]))


class Once:
    """Remembers answers, and BigQuery's refusals. Threads that ask the same question wait for the first."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __call__(self, question: Hashable, answer: Callable[[], T]) -> T:
        with self._locks.setdefault(question, threading.Lock()):
            if question not in self._answers:
                try:
                    self._answers[question] = answer()
                except (NotFound, Forbidden, BadRequest) as refusal:
                    self._answers[question] = refusal
        found: T = self._answers[question]
        if isinstance(found, Exception):
            raise found.with_traceback(None)
        return found


def _if_visible(fetch: Callable[[], T]) -> T | None:
    """A path such as `alias.column.field` looks like a table in a project that is not ours to see."""
    with suppress(NotFound, Forbidden, BadRequest):
        return fetch()
    return None


class LiveObjects:
    def __init__(self, client: bigquery.Client) -> None:
        self.client, self._once = client, Once()

    def table(self, id_: ResourceId) -> bigquery.Table | None:
        """None if it does not exist. Raises Forbidden if we may not see it."""
        with suppress(NotFound):
            return self._once(("table", id_), partial(self.client.get_table, str(id_)))
        return None

    def visible_table(self, id_: ResourceId) -> bigquery.Table | None:
        """For a name that may be no table at all. Asking for its dataset first saves a request for each column."""
        if id_.is_sharded or self.dataset(id_.dataset_id) is None:
            return None
        return _if_visible(partial(self.table, id_))

    def get_routine(self, id_: ResourceId) -> bigquery.Routine:
        """Raises as the client does."""
        return self._once(("routine", id_), partial(self.client.get_routine, str(id_)))

    def routine(self, id_: ResourceId) -> bigquery.Routine | None:
        return _if_visible(partial(self.get_routine, id_))

    def dataset(self, id_: str) -> bigquery.Dataset | None:
        return _if_visible(lambda: self._once(("dataset", id_), partial(self.client.get_dataset, id_)))

    def names_in(self, dataset_id: str) -> list[str]:
        """Its tables and views. Raises Forbidden if we may not list them."""

        def listing() -> list[str]:
            return [table.table_id for table in self.client.list_tables(dataset_id, page_size=10_000)]

        with suppress(NotFound):
            return self._once(("listing", dataset_id), listing)
        return []

    def names_under(self, prefix: ResourceId) -> list[str]:
        """The tables that a wildcard matches."""
        return [name for name in self.names_in(prefix.dataset_id) if name.startswith(prefix.name)]
