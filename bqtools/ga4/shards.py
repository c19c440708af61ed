"""The wildcards through which an export's shards are read."""

from collections.abc import Collection
from dataclasses import dataclass

from bqtools.sql import ResourceId

# A wildcard takes the schema of its newest table, so a kind keeps all its fields only under a wildcard of its own.
# Intraday shards come and go, and a wildcard with no match is an error, so they have none.
HEADS = {"daily": "2", "fresh": "fresh_"}


@dataclass(frozen=True)
class Wildcard:
    id: str
    head: str
    """The part of a shard's suffix that stands before the `*`."""
    kinds: tuple[str, ...]


def wildcards(source: ResourceId, kinds: Collection[str], absent: Collection[str] = ()) -> list[Wildcard]:
    """Wildcards that between them cover `kinds`. A kind that has no shard yet shares the widest."""
    by_head: dict[str, list[str]] = {}
    for kind in kinds:
        by_head.setdefault("" if kind in absent else HEADS.get(kind, ""), []).append(kind)
    return [Wildcard(f"{source}{head}*", head, tuple(members)) for head, members in by_head.items()]
