"""The wildcards through which an export's shards are read."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from bqtools.ga4.export import MILLENNIUM, shard_kinds
from bqtools.library.shards import INFIXES
from bqtools.sql import ResourceId

# A wildcard takes the schema of its newest table, so a kind keeps all its fields only under a wildcard of its own.
# Intraday shards come and go, and a wildcard with no match is an error, so they have none.
HEADS = {"daily": INFIXES["daily"] + MILLENNIUM, "fresh": INFIXES["fresh"]}


@dataclass(frozen=True)
class Wildcard:
    id: str
    head: str
    """The part of a shard's suffix that stands before the `*`."""
    kinds: tuple[str, ...]

    def only(self, kind: str) -> "Wildcard":
        return replace(self, kinds=(kind,))


def wildcards(source: ResourceId, kinds: Collection[str], absent: Collection[str] = ()) -> list[Wildcard]:
    """Wildcards that between them cover `kinds`. A kind that has no shard yet shares the widest."""
    by_head: dict[str, list[str]] = {}
    for kind in kinds:
        by_head.setdefault("" if kind in absent else HEADS.get(kind, ""), []).append(kind)
    return [Wildcard(f"{source}{head}*", head, tuple(members)) for head, members in by_head.items()]


def absent_export_types(client: bigquery.Client, source: ResourceId) -> frozenset[str]:
    """The kinds whose own wildcard would match no table, as on a property's first day."""
    try:
        return frozenset(HEADS.keys() - shard_kinds(client, source))
    except NotFound:
        return frozenset()
