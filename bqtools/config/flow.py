"""A flow with everything worked out: its ids, its compiled transform and its CALL."""

from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from bqtools.config.ids import lookups_by_table
from bqtools.config.model import Kind, SampleSource
from bqtools.config.schedule import Schedule
from bqtools.errors import ConfigError
from bqtools.files.source import Files
from bqtools.library.options import of_other_modes
from bqtools.outputs.options import Output, export_statements
from bqtools.sql import ResourceId, identifier, literal
from bqtools.transform import FlowContext, Model, Transform, TransformRoutines, UndatedContext, transform_routines


@dataclass(frozen=True)
class Flow:
    name: str
    region: str
    context: FlowContext | UndatedContext
    transform_id: ResourceId
    transform: Transform | None
    """None when the flow names a table function that exists already."""
    execution_options: dict[str, Any] = field(default_factory=dict)
    """The model's options, then the project file's, then the target's."""
    destination_table_options: dict[str, Any] = field(default_factory=dict)
    tags: tuple[str, ...] = ()
    model: Model | None = None
    files: Files | None = None
    sample: SampleSource | None = None
    """With its SQL rendered."""
    outputs: tuple[Output, ...] = ()
    schedule: Schedule | None = None
    """Its own, or that of the chain it is part of."""
    upstream: tuple[str, ...] = ()
    """The flows whose destinations it reads."""
    parent: str | None = None
    """For a helper flow, the flow that brought it along."""
    came_along: bool = field(default=False, compare=False)
    """For a helper flow in a selection: it is there only because its parent is."""
    states_schedule: bool = False
    """The project file gives it a schedule, or says that it has none."""
    sql_file: str | None = None
    """The file of its transform, as the project file names it."""
    found_options: dict[str, Any] = field(default_factory=dict)
    """The inputs that a deploy finds in its SQL, as execution options. Empty in a project that was only opened."""
    kind: Kind = "incremental"

    @property
    def library(self) -> str:
        """The library's dataset, as `project.dataset`."""
        return self.context.library

    @property
    def is_dated(self) -> bool:
        """Whether `run_flow` builds it. No other flow has a `source`."""
        return self.kind == "incremental"

    @property
    def is_run(self) -> bool:
        """Whether it has a CALL to make. A view has one only for its assertions."""
        checks = self.transform.checks if self.transform else ()
        return self.kind != "view" or bool(checks or self.execution_options.get("assertions"))

    @property
    def view_sql(self) -> str:
        """For a view: the query that a deploy gives it."""
        return self.transform.sql if self.transform else f"SELECT * FROM {identifier(self.transform_id)}()"

    @property
    def dated_context(self) -> FlowContext:
        if isinstance(self.context, UndatedContext):
            raise ConfigError(f"The flow {self.name} is a {self.kind}, and so has no source and no dates.")
        return self.context

    @property
    def named_source(self) -> ResourceId:
        """The source in its CALL. A model may name its helper's table in place of the one written."""
        return (self.transform and self.transform.source) or self.dated_context.source

    @property
    def source(self) -> ResourceId:
        """The table that `run_flow` watches. For a view, that is the dated table that a deploy found behind it."""
        behind = self.found_options.get("definitions", {}).get("behind", {}).get(str(self.named_source))
        return ResourceId.parse(behind) if behind else self.named_source

    @property
    def inputs(self) -> list[str]:
        """The source and the additional sources."""
        listed = (options.get("additional_sources", []) for options in (self.execution_options, self.found_options))
        return list(dict.fromkeys(chain([str(self.source)] if self.is_dated else [], *listed)))

    @property
    def lookups(self) -> dict[str, dict[str, Any]]:
        """Their options, by table."""
        return lookups_by_table(self.found_options.get("lookups", []), self.execution_options.get("lookups", []))

    @property
    def views(self) -> list[str]:
        """The views that a deploy has found to be part of its definition."""
        return list(self.found_options.get("definitions", {}).get("views", []))

    @property
    def window(self) -> dict[str, int]:
        """`lookback_days` and `lookahead_days`."""
        both = (self.execution_options, self.found_options)
        return {key: max(options.get(key, 0) for options in both) for key in ("lookback_days", "lookahead_days")}

    @property
    def destination(self) -> ResourceId:
        return self.context.destination

    def routines(self) -> TransformRoutines | None:
        """None when the flow names a table function that exists already."""
        return transform_routines(self.transform, self.destination) if self.transform else None

    def call(self, **execution_options: Any) -> str:
        """The CALL that runs it, with no semicolon. Options given here win over the flow's; None means not given."""
        execution, table = self._passed_options(execution_options)
        shared = [str(self.transform_id), str(self.destination), execution or None]
        if self.is_dated:
            procedure, arguments = "run_flow", [str(self.named_source), *shared, table or None]
        elif self.kind == "table":
            procedure, arguments = "refresh_table", [*shared, table or None]
        else:
            procedure, arguments = "check_view", shared
        return f"CALL {identifier(f'{self.library}.{procedure}')}({', '.join(map(literal, arguments))})"

    def entry(self) -> dict[str, Any]:
        """The same CALL and its exports, as an entry in the list of `run_flows`."""
        execution, table = self._passed_options({})
        entry = {
            "name": self.name,
            "kind": None if self.is_dated else self.kind,
            "source": str(self.named_source) if self.is_dated else None,
            "transform": str(self.transform_id),
            "destination": str(self.destination),
            "execution_options": execution,
            "destination_table_options": None if self.kind == "view" else table,
            "exports": [{"url": each.url, "format": each.format} for each in self.outputs if each.method == "export"],
        }
        return {key: value for key, value in entry.items() if value}

    def _passed_options(self, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The execution options and table options that a caller must pass."""
        execution = {key: value for key, value in given.items() if value is not None}
        if self.transform is not None:
            return execution, {}
        # A function that bqtools did not deploy does not carry the flow's options.
        merged = {**self.execution_options, **execution}
        inherited = merged.keys() - execution.keys()
        left_out = of_other_modes(inherited, merged.get("execution_mode", "incremental"))
        return {key: value for key, value in merged.items() if key not in left_out}, self.destination_table_options

    def exports(self) -> list[str]:
        """The statements that follow the CALL and write the flow's Cloud Storage outputs."""
        return export_statements(list(self.outputs), self.library, self.destination)
