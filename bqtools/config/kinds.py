"""What each kind of flow may have. What it may not is an error in the flow itself, and passed over in shared keys."""

from collections.abc import Iterator
from typing import Any

from bqtools.config.document import Keys
from bqtools.config.model import DATED_KEYS, FlowConfig
from bqtools.library.options import DestinationTableOptions, ExecutionOptions, Lookup
from bqtools.library.undated import UNDATED_OPTIONS

_DATED_OPTIONS = ExecutionOptions.model_fields.keys() - set(UNDATED_OPTIONS)
_DESCRIBED = {"description", "friendly_name", "labels", "column_descriptions", "expiration_timestamp"}
# Defaults that are written with one kind in mind, by where they stand.
_FOR_ONE_KIND = {
    "": {"transform"},
    "execution_options": {"lookups", "assertions", "allow_history_loss"},
    "destination_table_options": {"partition_expression", "partition_expiration_days", "require_partition_filter"},
}

# By kind, the keys that it does not take: of the flow, and of its two option sets.
_NOT_TAKEN: dict[str, dict[str, set[str]]] = {
    "incremental": {"execution_options": {"refresh_daily"}},
    "table": {"": {"previous_days"}, "execution_options": _DATED_OPTIONS},
    "view": {
        "": {"previous_days", "outputs"},
        "execution_options": _DATED_OPTIONS,
        "destination_table_options": DestinationTableOptions.model_fields.keys() - _DESCRIBED,
    },
}
AS_DATED = "make it a dated flow, with a `source` and `kind: incremental`"


def without_misfits(layer: dict[str, Any], kind: str) -> dict[str, Any]:
    """Keys that were written for any flow, less the options that this kind does not take. They need not be valid."""
    kept = _without_each(layer, _NOT_TAKEN.get(kind, {}))
    options = kept.get("execution_options")
    if kind != "incremental" and isinstance(options, dict) and _is_date_range(options.get("execution_mode")):
        kept["execution_options"] = _without(options, {"execution_mode"})
    return kept


def defaults_for(defaults: dict[str, Any], kind: str) -> dict[str, Any]:
    """Less what this kind does not take, and what was meant for the defaults' own kind."""
    kept = without_misfits(defaults, kind)
    if kind != "incremental":
        kept = _without(kept, set(DATED_KEYS))
    is_default_kind = kind == str(defaults.get("kind") or "incremental").lower()
    return kept if is_default_kind else _without_each(kept, _FOR_ONE_KIND)


def misfits(flow: FlowConfig) -> Iterator[tuple[Keys, str]]:
    """The keys that the flow's kind does not take, each with what to do about it."""
    for place, keys in _NOT_TAKEN[flow.kind].items():
        given = (getattr(flow, place) if place else flow).model_fields_set
        for key in sorted(keys & given):
            yield ((place, key) if place else (key,)), _advice(flow.kind, key)
    if flow.kind == "incremental":
        return
    if flow.execution_options.execution_mode == "date_range":
        yield ("execution_options", "execution_mode"), f"a {flow.kind} has no dates: remove it, or {AS_DATED}"
    for index, lookup in enumerate(flow.execution_options.lookups):
        if isinstance(lookup, Lookup) and lookup.key:
            advice = f"a key tells which dates to rebuild, and a {flow.kind} has none: remove it"
            yield ("execution_options", "lookups", index, "key"), advice


def _advice(kind: str, key: str) -> str:
    if kind == "incremental":
        return "only a table is refreshed whole. To build a date again once it is old enough, set settle_after_days"
    if key == "additional_sources":
        return f"a {kind} has no sources, and a deploy finds the tables that it reads: remove it"
    if kind == "view" and not any(key in keys for keys in _NOT_TAKEN["table"].values()):
        return "a view stores no rows: remove it, or set `kind: table`"
    return f"a {kind} is not built date by date: remove it, or {AS_DATED}"


def _is_date_range(mode: object) -> bool:
    return str(mode).lower() == "date_range"


def _without_each(layer: dict[str, Any], keys: dict[str, set[str]]) -> dict[str, Any]:
    kept = _without(layer, keys.get("", set()))
    return {place: _without(value, keys[place]) if place in keys else value for place, value in kept.items()}


def _without(options: Any, keys: set[str]) -> Any:
    return {key: value for key, value in options.items() if key not in keys} if isinstance(options, dict) else options
