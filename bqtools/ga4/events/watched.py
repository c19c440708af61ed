"""The enrichments as the `lookups` of `run_flow`: what to watch, and by which key to find the dates to rebuild."""

from collections.abc import Iterable, Sequence
from typing import Any

from bqtools.ga4.events.columns import ITEM_FIELDS
from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.sections import Enrichment
from bqtools.ga4.schema import EXPORT
from bqtools.sql import ResourceId

# SQL can join on these, but a run compares keys as text.
_STRUCTS = {"user_traffic_source", "session_first_traffic_source", *(field.name for field in EXPORT if field.fields)}


def watched_lookups(options: EventsOptions, project: str) -> list[dict[str, Any]]:
    """One entry for each table. `project` holds those that name none."""
    readers: dict[ResourceId, list[Enrichment]] = {}
    for enrichment in options.enrichments:
        readers.setdefault(enrichment.table(project), []).append(enrichment)
    return [_entry(options, table, enrichments) for table, enrichments in readers.items()]


def _entry(options: EventsOptions, table: ResourceId, enrichments: Sequence[Enrichment]) -> dict[str, Any]:
    watching = [each for each in enrichments if each.on_change != "keep"]
    if not watching:
        return {"table": str(table), "on_change": "keep"}
    # An empty key is written out, so that none that a deploy reads from the SQL takes its place.
    entry: dict[str, Any] = {"table": str(table), "key": []}
    # Written out, `rebuild` also replaces adopted dates. One enrichment cannot ask that for another.
    if all(each.on_change for each in watching):
        entry["on_change"] = "rebuild"
    if not options.steps_use(table.name):
        entry["columns"] = sorted(_lowered(name for each in watching for name in (*each.join_key, *each.columns)))
    # A custom step can drop rows, change a key, and carry a value to any row or column.
    if not options.custom_steps:
        entry["fills"] = _fills(options, watching)
        entry["key"] = sorted(set.intersection(*(_stored_keys(options, each) for each in watching)))
    return entry


def _fills(options: EventsOptions, enrichments: Sequence[Enrichment]) -> list[str]:
    """Their own columns, and those of the enrichments that join on them."""
    filled: set[str] = set()
    for each in options.enrichments_of("row"):
        if each in enrichments or filled & _lowered(each.join_key):
            filled |= _lowered(each.columns)
    if any(each.level == "item" for each in enrichments):
        filled.add("items")
    return [name for name in options.columns if name.lower() in filled]


def _stored_keys(options: EventsOptions, enrichment: Enrichment) -> set[str]:
    """The join's columns that reach the table with the value that was joined on, by their paths there."""
    same_level = options.enrichments_of(enrichment.level)
    position = same_level.index(enrichment)
    written_before = _lowered(name for each in same_level[:position] for name in each.columns)
    written_after = _lowered(name for each in same_level[position + 1 :] for name in each.columns)
    keys, stored = _lowered(enrichment.join_key) - _STRUCTS, _lowered(options.columns)
    if enrichment.level == "row":
        return (keys & stored) - written_after
    # Items are joined on their event's columns as they are before any row is enriched.
    of_item = keys & {*ITEM_FIELDS, *written_before}
    of_event = ((keys - of_item) & stored) - _lowered(options.enriched_columns("row"))
    return {f"items.{name}" for name in of_item - written_after} | of_event


def _lowered(names: Iterable[str]) -> set[str]:
    return {name.lower() for name in names}
