"""The tables, views and functions that SQL names, each fetched once. None of these requests is billed."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.cloud.tables import find_table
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


def _if_visible(fetch: Callable[[str], T], id_: ResourceId | str) -> T | None:
    """A path such as `alias.column.field` looks like a table in a project that is not ours to see."""
    with suppress(NotFound, Forbidden, BadRequest):
        return fetch(str(id_))
    return None


class LiveObjects:
    def __init__(self, client: bigquery.Client) -> None:
        self.client = client
        self.table = cache(lambda id_: find_table(client, id_))
        """None if it does not exist."""
        self.routine = cache(lambda id_: _if_visible(client.get_routine, id_))
        self.dataset = cache(lambda id_: _if_visible(client.get_dataset, id_))
        self._listing = cache(lambda id_: list(client.list_tables(id_, page_size=10_000)))

    def visible_table(self, id_: ResourceId) -> bigquery.Table | None:
        """For a name that may be no table at all. Asking for its dataset first saves a request for each column."""
        if id_.is_sharded or self.dataset(id_.dataset_id) is None:
            return None
        return _if_visible(lambda _: self.table(id_), id_)

    def names_under(self, prefix: ResourceId) -> list[str]:
        """The tables that a wildcard matches."""
        with suppress(NotFound):
            return [each.table_id for each in self._listing(prefix.dataset_id) if each.table_id.startswith(prefix.name)]
        return []
