"""What every kind of flow compiles to: a date-bounded SELECT, the options it carries, and its assertions."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from bqtools.library.options import Options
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


def table_function(function: ResourceId, sql: str, description: str) -> Routine:
    ddl = (
        f"CREATE OR REPLACE TABLE FUNCTION {identifier(function)}(start_date DATE, end_date DATE)\n"
        f"OPTIONS (description = {literal(description)})\nAS (\n{sql.strip().removesuffix(';')}\n)"
    )
    return Routine(function, ddl, description)


def transform_routines(transform: Transform, destination: ResourceId) -> list[Routine]:
    """The transform, its `_options` function, and then its checks, which need the destination to exist."""
    checks = {routine_id(destination, check.name): check for check in transform.checks}
    execution = dict(transform.execution_options)
    called = [{"function": str(id_), "on_failure": check.on_failure} for id_, check in checks.items() if check.enabled]
    if called:
        execution["assertions"] = [*called, *execution.get("assertions", [])]
    carried = {"execution_options": execution, "destination_table_options": transform.destination_table_options}
    options_id = routine_id(destination, "transform_options")
    about = f"The run_flow options of {destination}. Managed by bqtools."
    options_ddl = (
        f"CREATE OR REPLACE FUNCTION {identifier(options_id)}() RETURNS JSON\n"
        f"AS ({literal(carried)})\nOPTIONS (description = {literal(about)})"
    )
    return [
        table_function(routine_id(destination), transform.sql, f"The transform of {destination}. Managed by bqtools."),
        Routine(options_id, options_ddl, about),
        *(
            table_function(id_, c.sql, f"An assertion on {destination}. Managed by bqtools.")
            for id_, c in checks.items()
        ),
    ]
