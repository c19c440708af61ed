"""Apply defaults and a target to the project as written."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bqtools.config.document import Document, Keys, UnsetVariableError
from bqtools.config.model import MODEL_KEYS, TRANSFORM_KEYS, FlowConfig, ProjectConfig, Target
from bqtools.config.schedule import Schedule
from bqtools.errors import ConfigError
from bqtools.library.options import merge
from bqtools.sql import ResourceId
from bqtools.text import nearest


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
        is_short = text.count(".") == 1 and ":" not in text
        try:
            return ResourceId.parse(f"{self.config.project}.{text.strip()}" if is_short else text)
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
        layers = [flow, _map(document, overrides, ("targets", name or "", "flows", key))]
        flows[key] = _layered([defaults, *layers]) if isinstance(flow, dict) else flow
    resolved = merge({**data, "defaults": {}, "targets": {}, "flows": flows}, settings)
    return Variant(document, document.validate(ProjectConfig, resolved), target)


def _layered(layers: list[dict[str, Any]]) -> dict[str, Any]:
    """Merge the defaults, a flow and its target's keys. Of keys that exclude each other, the latest layer's stays."""
    merged: dict[str, Any] = {}
    for written in layers:
        layer = {key: value for key, value in written.items() if value is not None or key == "schedule"}
        # A bare `ga4_sessions:` asks for the model with its defaults.
        layer |= {key: [] if key == "actions" else {} for key in MODEL_KEYS if written.get(key, ...) is None}
        if isinstance(layer.get("schedule"), str) and isinstance(merged.get("schedule"), dict):
            layer["schedule"] = {"when": layer["schedule"]}
        if isinstance(layer.get("schedule"), dict) and isinstance(merged.get("schedule"), str):
            merged["schedule"] = {"when": merged["schedule"]}
        for choice in (("source", "files"), TRANSFORM_KEYS):
            if layer.keys() & choice:
                merged = {key: value for key, value in merged.items() if key in layer or key not in choice}
        merged = merge(merged, layer)
    # Defaults may say who runs schedules without saying when. That schedules nothing by itself.
    schedule = merged.get("schedule")
    is_settings_only = isinstance(schedule, dict) and schedule.keys() <= Schedule.model_fields.keys() - {"when"}
    if is_settings_only and not any("schedule" in layer for layer in layers[1:]):
        del merged["schedule"]
    return merged
