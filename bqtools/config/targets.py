"""Apply defaults and a target to the project as written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from bqtools.config.document import Document, Keys, UnsetVariableError
from bqtools.config.ids import ID_KEYS, in_project, with_ids
from bqtools.config.model import MODEL_KEYS, TRANSFORM_KEYS, FlowConfig, ProjectConfig, Target
from bqtools.config.schedule import Schedule
from bqtools.errors import ConfigError
from bqtools.library.options import merge
from bqtools.sql import ResourceId
from bqtools.text import nearest

_Layer = dict[str, Any]


@dataclass(frozen=True)
class Variant:
    """The project as one target sees it."""

    document: Document
    config: ProjectConfig
    target: Target

    @property
    def project(self) -> str:
        return self.target.project or self.config.project

    def written_id(self, text: str, keys: Keys) -> ResourceId:
        """An id as the project file gives it, where `dataset.name` is in the file's project."""
        try:
            return ResourceId.parse(in_project(text, self.config.project))
        except ValueError:
            wanted = "a .sql file, or the id of a table function" if keys[-1] == "transform" else "an id"
            raise self.document.error(keys, f"not {wanted}: an id is project.dataset.name") from None

    @cached_property
    def written_destinations(self) -> dict[str, ResourceId]:
        flows = self.config.flows.items()
        return {name: self.written_id(flow.destination, ("flows", name, "destination")) for name, flow in flows}

    @cached_property
    def destinations(self) -> dict[str, ResourceId]:
        return {name: self.moved(table) for name, table in self.written_destinations.items()}

    def moved(self, table: ResourceId) -> ResourceId:
        """Where this target keeps a table: a flow's destination moves, and any other stays."""
        if table not in self.written_destinations.values():
            return table
        dataset = (self.target.dataset or table.dataset) + self.target.dataset_suffix
        return ResourceId(self.target.project or table.project, dataset, table.name)

    def written_places(self) -> dict[str, str]:
        """Each table and URL that this target writes to, with its flow."""
        places = {str(table): name for name, table in self.destinations.items()}
        for name, flow in self.config.flows.items() if self.target.outputs else ():
            places |= {f"outputs[{index}] at {output.url}": name for index, output in enumerate(flow.outputs)}
        return places


def load_variant(document: Document, target: str | None, settings: dict[str, Any]) -> Variant:
    """Validate the project for one target, and make sure that no other target writes where it does."""
    names = [str(name) for name in _map(document, document.data, ("targets",))]
    if target is not None and target not in names:
        raise ConfigError(f"{document.name} has no target `{target}`. {nearest(target, names)}")
    target = target or next(iter(names), None)
    variant = _variant(replace(document, target=target), settings)
    places = variant.written_places()
    for name in names:
        other: dict[str, str] = {}
        if name != target:
            # Another target may need environment variables that are not set here. It checks itself when it is used.
            with suppress(UnsetVariableError):
                other = _variant(replace(document, target=name), settings).written_places()
        if shared := next((place for place in places if place in other), None):
            fix = "set `outputs: false` in one of them, or give it its own under `flows`"
            if not shared.startswith("outputs["):
                fix = "give one of them its own `dataset_suffix`, `dataset` or `project`"
            what = shared.partition(" at ")[0] if shared.startswith("outputs[") else shared
            message = f"targets {target} and {name} would both write {what} (flow {places[shared]}): {fix}"
            raise document.error(("targets", name), message)
    return variant


def _map(document: Document, parent: dict[str, Any], keys: Keys) -> dict[str, Any]:
    value = parent.get(str(keys[-1])) or {}
    if not isinstance(value, dict):
        raise document.error(keys, "expected keys with values")
    return value


def _variant(document: Document, settings: dict[str, Any]) -> Variant:
    data, name = document.data, document.target
    written_target = _map(document, data["targets"], ("targets", name)) if name else {}
    target = document.validate(Target, {**written_target, "flows": {}}, ("targets", name or ""))
    overrides = _map(document, written_target, ("targets", name or "", "flows"))
    written_flows, defaults = _map(document, data, ("flows",)), _map(document, data, ("defaults",))
    for key in defaults.keys() - FlowConfig.model_fields.keys():
        raise document.error(("defaults", key), f"unknown key. {nearest(str(key), list(FlowConfig.model_fields))}")
    for key in overrides.keys() - written_flows.keys():
        hint = nearest(str(key), list(map(str, written_flows)))
        raise document.error(("targets", name or "", "flows", key), f"there is no such flow. {hint}")
    flows = {}
    for key, flow in written_flows.items():
        override = _map(document, overrides, ("targets", name or "", "flows", key))
        flows[key] = _layered(defaults, flow, override) if isinstance(flow, dict) else flow
    resolved = merge({**data, "defaults": {}, "targets": {}, "flows": flows}, settings)
    return Variant(document, document.validate(ProjectConfig, _with_full_ids(resolved)), target)


def _with_full_ids(project: _Layer) -> _Layer:
    """Spell out `dataset.name` in the flows' options, whose models take only what `run_flow` does."""
    if not isinstance(project["flows"], dict):
        return project
    flows, in_full = dict(project["flows"]), partial(in_project, project=str(project.get("project")))
    for name, flow in flows.items():
        if isinstance(flow, dict) and isinstance(options := flow.get("execution_options"), dict):
            flows[name] = {**flow, "execution_options": with_ids(options, ID_KEYS, in_full)}
    return {**project, "flows": flows}


def _layered(defaults: _Layer, flow: _Layer, overrides: _Layer) -> _Layer:
    """Merge the defaults, a flow and its target's keys. Each wins over the one before it."""
    merged: _Layer = {}
    for written in (defaults, flow, overrides):
        layer = _without_blanks(written)
        merged = _without_rivals(merged, layer)
        if isinstance(merged.get("schedule"), dict) or isinstance(layer.get("schedule"), dict):
            merged, layer = _with_schedule_as_keys(merged), _with_schedule_as_keys(layer)
        merged = merge(merged, layer)
    # Defaults may say who runs schedules without saying when. That schedules nothing by itself.
    is_from_defaults = "schedule" not in flow and "schedule" not in overrides
    if is_from_defaults and _lacks_only_when(merged.get("schedule")):
        del merged["schedule"]
    return merged


def _without_blanks(written: _Layer) -> _Layer:
    """A key with no value says nothing, except `schedule`, and a model's, which asks for it with its defaults."""
    layer = {key: value for key, value in written.items() if value is not None or key == "schedule"}
    for key in MODEL_KEYS:
        if key in written and written[key] is None:
            layer[key] = [] if key == "actions" else {}
    return layer


def _without_rivals(earlier: _Layer, later: _Layer) -> _Layer:
    """Drop the keys that the later layer's exclude, as `files` excludes `source`."""
    rivals: set[str] = set()
    for choice in (("source", "files"), TRANSFORM_KEYS):
        if any(key in later for key in choice):
            rivals.update(key for key in choice if key not in later)
    return {key: value for key, value in earlier.items() if key not in rivals}


def _with_schedule_as_keys(layer: _Layer) -> _Layer:
    """Spell out a schedule that is given as text, so that it merges with one that is given as keys."""
    if isinstance(layer.get("schedule"), str):
        return {**layer, "schedule": {"when": layer["schedule"]}}
    return layer


def _lacks_only_when(schedule: object) -> bool:
    settings = Schedule.model_fields.keys() - {"when"}
    return isinstance(schedule, dict) and schedule.keys() <= settings
