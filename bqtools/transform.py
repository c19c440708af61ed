"""What every kind of flow compiles to: a date-bounded SELECT, the options it carries, and its assertions."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from bqtools.library.calls import pinned
from bqtools.library.options import Options
from bqtools.library.ownership import marked
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine

if TYPE_CHECKING:
    from google.cloud import bigquery


@dataclass(frozen=True)
class Check:
    """A SELECT over `start_date` and `end_date` that returns offending rows. It may read the destination."""

    name: str
    sql: str
    on_failure: Literal["fail", "warn"] = "fail"
    enabled: bool = True
    """A disabled check is deployed, so that it can be run alone, but `run_flow` does not call it."""


@dataclass(frozen=True)
class Transform:
    sql: str
    """A SELECT over `start_date` and `end_date`, both inclusive."""
    execution_options: dict[str, Any] = field(default_factory=dict)
    destination_table_options: dict[str, Any] = field(default_factory=dict)
    checks: tuple[Check, ...] = ()
    helpers: tuple["HelperFlow", ...] = ()
    """Flows that fill tables this transform reads. They run before it."""
    source: ResourceId | None = None
    """The table that `run_flow` watches, when that is a helper's destination and not the flow's source."""
    assumed_sources: tuple[str, ...] = ()
    """The additional sources that only `ref` names. A deploy finds out whether they are read by date."""
    is_dated: bool = True
    """If not, it is any SELECT, and neither it nor its checks take `start_date` and `end_date`."""

    def pinned(self, library: str) -> "Transform":
        """With the library's functions called by their content names, so that a changed one changes this SQL."""
        checks = tuple(replace(check, sql=pinned(check.sql, library)) for check in self.checks)
        return replace(self, sql=pinned(self.sql, library), checks=checks)


@dataclass(frozen=True)
class HelperFlow:
    name: str
    """Appended to the name of the flow that brings it along."""
    source: ResourceId
    destination: ResourceId
    transform: Transform


@dataclass(frozen=True)
class FlowContext:
    """What a model may know about its flow."""

    library: str
    """The library's dataset, as `project.dataset`."""
    source: ResourceId
    destination: ResourceId
    variables: Mapping[str, Any] = field(default_factory=dict)
    upstream: "Model | None" = None
    """The model of the flow that builds the source, if the project has one."""
    absent_export_types: frozenset[str] = frozenset()
    """Kinds of shard that the source is known to lack. Empty when compiling offline."""
    exact_lookups: Mapping[ResourceId, str] = field(default_factory=dict)
    """For each of the model's lookups that is known to have a collation, a SELECT of its rows without it."""


@dataclass(frozen=True)
class UndatedContext:
    """The same for a table or a view, which has no source."""

    library: str
    destination: ResourceId
    variables: Mapping[str, Any] = field(default_factory=dict)


class Model(Options):
    """Options in the project file that stand in place of a transform, such as `ga4_events`."""

    @abstractmethod
    def compile(self, context: FlowContext) -> Transform: ...

    def fitted(self, context: FlowContext, client: "bigquery.Client") -> FlowContext:
        """The context, with what only BigQuery can tell. If that changes it, a deploy compiles the SQL again."""
        return context


def routine_id(destination: ResourceId, suffix: str = "transform") -> ResourceId:
    """`<destination>_<suffix>`. Routine names hold only ASCII letters, digits and `_`; others become code points."""
    name = re.sub(r"[^A-Za-z0-9_]", lambda match: f"_u{ord(match[0]):x}", destination.name)
    return destination.sibling(f"{name}_{suffix}")


def table_function(function: ResourceId, sql: str, description: str, *, is_dated: bool = True) -> Routine:
    parameters = "start_date DATE, end_date DATE" if is_dated else ""
    ddl = (
        f"CREATE OR REPLACE TABLE FUNCTION {identifier(function)}({parameters})\n"
        f"OPTIONS (description = {literal(description)})\nAS (\n{sql.strip().removesuffix(';')}\n)"
    )
    return Routine(function, ddl, description)


@dataclass(frozen=True)
class TransformRoutines:
    """The routines of one flow. Iterating gives them in an order in which they can be created."""

    transform: Routine
    options: Routine
    """`<transform>_options`, which `run_flow` reads."""
    assertions: dict[Check, Routine]
    """They may read the destination, so it must exist first."""

    def __iter__(self) -> Iterator[Routine]:
        return iter([self.transform, self.options, *self.assertions.values()])


def transform_routines(transform: Transform, destination: ResourceId) -> TransformRoutines:
    function = partial(table_function, is_dated=transform.is_dated)
    assertions = {
        check: function(routine_id(destination, check.name), check.sql, assertion_description(destination))
        for check in transform.checks
    }
    return TransformRoutines(
        transform=function(routine_id(destination), transform.sql, marked(f"The transform of {destination}.")),
        options=_options_function(transform, destination),
        assertions=assertions,
    )


def assertion_description(destination: ResourceId) -> str:
    """A deploy finds a destination's obsolete assertions by this."""
    return marked(f"An assertion on {destination}.")


def _options_function(transform: Transform, destination: ResourceId) -> Routine:
    execution = dict(transform.execution_options)
    called = [
        {"function": str(routine_id(destination, check.name)), "on_failure": check.on_failure}
        for check in transform.checks
        if check.enabled
    ]
    if called:
        execution["assertions"] = [*called, *execution.get("assertions", [])]
    carried = {"execution_options": execution, "destination_table_options": transform.destination_table_options}
    description = marked(f"The run_flow options of {destination}.")
    return options_function(routine_id(destination, "transform_options"), carried, description)


def options_function(function: ResourceId, carried: dict[str, Any], description: str) -> Routine:
    ddl = (
        f"CREATE OR REPLACE FUNCTION {identifier(function)}() RETURNS JSON\n"
        f"AS ({literal(carried)})\nOPTIONS (description = {literal(description)})"
    )
    return Routine(function, ddl, description)
