"""Merge the defaults, a flow and its target's keys, before any of them is validated."""

from typing import Any

from bqtools.config.kinds import defaults_for, without_misfits
from bqtools.config.model import INPUT_KEYS, MODEL_KEYS, TRANSFORM_KEYS
from bqtools.config.schedule import Schedule
from bqtools.library.options import merge

Layer = dict[str, Any]


def kind_of(*layers: Layer) -> str:
    return next((str(layer["kind"]).lower() for layer in reversed(layers) if layer.get("kind")), "incremental")


def layered(kind: str, defaults: Layer, flow: Layer, *overrides: Layer) -> Layer:
    """Each layer wins over the one before it."""
    merged: Layer = {}
    for written in (defaults_for(defaults, kind), flow, *(without_misfits(each, kind) for each in overrides)):
        layer = _without_blanks(written)
        merged = _without_previous_days(_without_rivals(merged, layer), layer)
        if isinstance(merged.get("schedule"), dict) or isinstance(layer.get("schedule"), dict):
            merged, layer = _with_schedule_as_keys(merged), _with_schedule_as_keys(layer)
        merged = merge(merged, layer)
    # Defaults may say who runs schedules without saying when. That schedules nothing by itself.
    is_from_defaults = all("schedule" not in layer for layer in (flow, *overrides))
    if is_from_defaults and _lacks_only_when(merged.get("schedule")):
        del merged["schedule"]
    return merged


def _without_blanks(written: Layer) -> Layer:
    """A key with no value says nothing, except `schedule`, and a model's, which asks for it with its defaults."""
    layer = {key: value for key, value in written.items() if value is not None or key == "schedule"}
    for key in MODEL_KEYS:
        if key in written and written[key] is None:
            layer[key] = [] if key == "actions" else {}
    return layer


def _without_rivals(earlier: Layer, later: Layer) -> Layer:
    """Drop the keys that the later layer's exclude, as `files` excludes `source`."""
    rivals = {"sample_source"} if "union" in later else set()
    for choice in (INPUT_KEYS, TRANSFORM_KEYS):
        if any(key in later for key in choice):
            rivals.update(key for key in choice if key not in later)
    return {key: value for key, value in earlier.items() if key not in rivals}


def _without_previous_days(earlier: Layer, later: Layer) -> Layer:
    """It can be written in two places, and the later layer wins in both."""

    def options(layer: Layer) -> Layer:
        return layer["execution_options"] if isinstance(layer.get("execution_options"), dict) else {}

    def without(layer: Layer) -> Layer:
        return {key: value for key, value in layer.items() if key != "previous_days"}

    if "previous_days" not in later and "previous_days" not in options(later):
        return earlier
    return without(earlier) | ({"execution_options": without(options(earlier))} if options(earlier) else {})


def _with_schedule_as_keys(layer: Layer) -> Layer:
    """Spell out a schedule that is given as text, so that it merges with one that is given as keys."""
    if isinstance(layer.get("schedule"), str):
        return {**layer, "schedule": {"when": layer["schedule"]}}
    return layer


def _lacks_only_when(schedule: object) -> bool:
    settings = Schedule.model_fields.keys() - {"when"}
    return isinstance(schedule, dict) and schedule.keys() <= settings
