"""Apply defaults, `for_each` and a target to the project as written."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from bqtools.config.document import Document, Keys, UnsetVariableError
from bqtools.config.for_each import Entry, Filler, entries_of
from bqtools.config.ids import ID_KEYS, TABLE_KEYS, in_project, with_ids
from bqtools.config.kinds import misfits
from bqtools.config.layers import Layer, kind_of, layered
from bqtools.config.model import FlowConfig, ProjectConfig, Target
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
    entries: Mapping[str, Entry]
    """Of the flows that `for_each` made."""
    others: Mapping[str, Mapping[str, ResourceId]] = field(default_factory=dict)
    """The destinations of the other targets, as far as the environment tells them."""

    @property
    def project(self) -> str:
        return self.target.project or self.config.project

    def written_id(self, text: str, keys: Keys) -> ResourceId:
        """An id as the project file gives it, where `dataset.name` is in the file's project."""
        try:
            return ResourceId.parse(in_project(text, self.config.project))
        except ValueError:
            wanted = "a .sql file, or the id of a table function" if keys[-1] == "transform" else "an id"
            problem = f"not {wanted}: an id is project.dataset.name"
            if keys[-1] == "source" and "." not in text:
                problem += f". Nor is it a flow. {nearest(text, list(self.config.flows))}"
            raise self.document.error(keys, problem) from None

    @cached_property
    def written_destinations(self) -> dict[str, ResourceId]:
        flows = self.config.flows.items()
        return {name: self.written_id(flow.destination, ("flows", name, "destination")) for name, flow in flows}

    @cached_property
    def builders(self) -> dict[ResourceId, str]:
        """The flows, by their destinations as written."""
        return {table: name for name, table in self.written_destinations.items()}

    @cached_property
    def destinations(self) -> dict[str, ResourceId]:
        target = self.target
        return {
            name: ResourceId(
                target.project or table.project, (target.dataset or table.dataset) + target.dataset_suffix, table.name
            )
            for name, table in self.written_destinations.items()
        }

    def written_places(self) -> dict[str, str]:
        """Each table and URL that this target writes to, with its flow."""
        places = {str(table): name for name, table in self.destinations.items()}
        for name, flow in self.config.flows.items() if self.target.outputs else ():
            places |= {f"outputs[{index}] at {output.url}": name for index, output in enumerate(flow.outputs)}
        return places


def target_names(document: Document, wanted: str | None = None) -> list[str]:
    """Raises if `wanted` is not among them."""
    names = [str(name) for name in _map(document, document.data, ("targets",))]
    if wanted is not None and wanted not in names:
        raise ConfigError(f"{document.name} has no target `{wanted}`. {nearest(wanted, names)}")
    return names


def load_variant(
    document: Document, target: str | None, settings: dict[str, Any], variables: Mapping[str, Any], defer: str | None
) -> Variant:
    """Validate the project for one target, and make sure that no other target writes where it does."""
    names = target_names(document, target)
    target = target or next(iter(names), None)
    variant = _variant(replace(document, target=target), settings, variables)
    others: dict[str, Variant] = {}
    for name in target_names(document, defer):
        # Another target may need environment variables that are not set here. It checks itself when it is used.
        with suppress(*(() if name == defer else (UnsetVariableError,))):
            if name != target:
                others[name] = _variant(replace(document, target=name), settings, variables)
    places = variant.written_places()
    for name, other in others.items():
        if shared := next(filter(other.written_places().__contains__, places), None):
            fix = "set `outputs: false` in one of them, or give it its own under `flows`"
            if not shared.startswith("outputs["):
                fix = "give one of them its own `dataset_suffix`, `dataset` or `project`"
            what = shared.partition(" at ")[0] if shared.startswith("outputs[") else shared
            message = f"targets {target} and {name} would both write {what} (flow {places[shared]}): {fix}"
            raise document.error(("targets", name), message)
    return replace(variant, others={name: other.destinations for name, other in others.items()})


def _map(document: Document, parent: dict[str, Any], keys: Keys) -> dict[str, Any]:
    value = parent.get(str(keys[-1])) or {}
    if not isinstance(value, dict):
        raise document.error(keys, "expected keys with values")
    return value


def _variant(document: Document, settings: dict[str, Any], variables: Mapping[str, Any]) -> Variant:
    data, name = document.data, document.target
    written_target = _map(document, data["targets"], ("targets", name)) if name else {}
    target = document.validate(Target, {**written_target, "flows": {}}, ("targets", name or ""))
    written = _WrittenFlows(document, written_target, {**target.variables, **variables})
    flows, entries, origins = {}, {}, {}
    for key, flow_name, entry, flow in written.flows():
        if flow_name in flows:
            fix = "put a variable into the name that differs for each entry, such as {{ each }}"
            raise document.error(("flows", key), f"two flows would be named {flow_name}: {fix}")
        flows[flow_name] = flow
        if entry:
            entries[flow_name], origins[flow_name] = entry, key
    written.check_overrides(list(flows))
    document = replace(document, origins=origins)
    resolved = merge({**data, "defaults": {}, "targets": {}, "flows": flows}, settings)
    config = document.validate(ProjectConfig, _with_full_ids(resolved))
    for flow_name, flow_config in config.flows.items():
        for keys, advice in misfits(flow_config):
            raise document.error(("flows", flow_name, *keys), advice)
    return Variant(document, config, target, entries)


class _WrittenFlows:
    """The flows of one target, each with its layers merged. `variables` win over the project's and a flow's."""

    def __init__(self, document: Document, target: Layer, variables: Mapping[str, Any]) -> None:
        self.document, self.variables = document, variables
        self.override_keys = ("targets", document.target or "", "flows")
        self.overrides = _map(document, target, self.override_keys)
        self.written = _map(document, document.data, ("flows",))
        self.defaults = _map(document, document.data, ("defaults",))
        for key in self.defaults.keys() - FlowConfig.model_fields.keys():
            raise document.error(("defaults", key), f"unknown key. {nearest(str(key), list(FlowConfig.model_fields))}")
        if "for_each" in self.defaults:
            fix = "put the entries under `variables`, and name that variable in each flow's `for_each`"
            raise document.error(("defaults", "for_each"), f"it cannot be a default: {fix}")

    def flows(self) -> Iterator[tuple[str, str, Entry | None, Any]]:
        """Each with its key in the file, its name and its entry."""
        for key, flow in self.written.items():
            if not isinstance(flow, dict):
                yield key, key, None, flow
                continue
            layers = [self.defaults, flow, self._override(key)]
            for_each = layers[2].get("for_each", flow.get("for_each"))
            if for_each is not None:
                yield from self._repeated(key, for_each, layers)
            elif "{{" in str(key):
                raise self.document.error(("flows", key), "only a flow with `for_each` has variables in its name")
            else:
                yield key, key, None, self._layered(key, layers)

    def check_overrides(self, names: list[str]) -> None:
        for key in self.overrides.keys() - self.written.keys() - set(names):
            hint = nearest(str(key), list(map(str, names)))
            raise self.document.error((*self.override_keys, key), f"there is no such flow. {hint}")

    def _override(self, key: str) -> Layer:
        return _map(self.document, self.overrides, (*self.override_keys, key))

    def _layered(self, key: str, layers: list[Layer]) -> Layer:
        return layered(self.document.expand(kind_of(*layers), ("flows", key, "kind")).lower(), *layers)

    def _repeated(self, key: str, for_each: object, layers: list[Layer]) -> Iterator[tuple[str, str, Entry, Layer]]:
        document, keys = self.document, ("flows", key)
        variables = dict(_map(document, document.data, ("variables",)))
        for layer in layers:
            variables |= _map(document, layer, (*keys, "variables"))
        variables |= self.variables
        layers = [{name: value for name, value in layer.items() if name != "for_each"} for layer in layers]
        for entry in entries_of(document, (*keys, "for_each"), for_each, variables):
            filler = Filler(document, entry, variables)
            name = str(filler.filled(key, keys))
            own = [*layers, self._override(name)] if name != key else layers
            yield key, name, entry, self._layered(key, [filler.filled(layer, keys) for layer in own])


def _with_full_ids(project: Layer) -> Layer:
    """Spell out `dataset.name` and flows' names in the flows' options, whose models take only what `run_flow` does."""
    if not isinstance(project["flows"], dict):
        return project
    flows = dict(project["flows"])

    def in_full(text: str) -> str:
        return in_project(text, str(project.get("project")))

    def table_of(text: str) -> str:
        return str(flows[text].get("destination")) if isinstance(flows.get(text), dict) else text

    for name, flow in flows.items():
        if isinstance(flow, dict) and isinstance(options := flow.get("execution_options"), dict):
            options = with_ids(with_ids(options, TABLE_KEYS, table_of), ID_KEYS, in_full)
            flows[name] = {**flow, "execution_options": options}
    return {**project, "flows": flows}
