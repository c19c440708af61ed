"""One flow while it is being planned: what differs from BigQuery, and what the checks have found."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from google.cloud import bigquery

from bqtools.config.flow import Flow
from bqtools.config.ids import lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.changes import Change, Plan
from bqtools.deploy.probe import call_of
from bqtools.sql import ResourceId
from bqtools.transform import Check, TransformRoutines


@lru_cache(maxsize=8)
def _by_destination(site: Site) -> dict[str, Flow]:
    return {str(flow.destination): flow for flow in site.flows}


@dataclass(eq=False)
class Draft:
    site: Site
    flow: Flow
    execution_options: dict[str, Any]
    """The flow's, over those that a function given by id carries."""
    table_options: dict[str, Any]
    routines: TransformRoutines | None = None
    """None if the deploy does not write them: the flow names a function by id, or is not selected."""
    changes: dict[ResourceId, Change] = field(default_factory=dict)
    plan: Plan = field(default_factory=Plan)
    is_selected: bool = True
    is_new: bool = False
    """Its destination does not exist."""
    is_taking_over: bool = False
    """Its destination exists, but no flow has had it."""
    deployed_kind: str | None = None
    """The `kind` that it had in the last deploy, if that is on record."""
    has_new_query: bool = False
    """It is a live view, and its SQL changes in more than comments and white space."""
    edited_views: list[str] = field(default_factory=list)
    """The views in its definition that the deploy edits."""
    is_audited: bool = False
    """Whatever is wrong with it is a problem. Otherwise only what an edit upstream breaks is."""
    reads: set[str] = field(default_factory=set)
    """The ids that its transform names, directly or not."""
    depth: int = 1
    """How many flows long the longest chain is that ends in it."""
    gains_columns: bool = False
    """The deploy adds columns to its destination."""
    reads_new_columns: bool = False
    """Its transform reads columns of its own destination that the deploy must make first."""
    last_copies: tuple[str, ...] = ()
    """The columns of its destination that neither the new transform nor the live one can give."""
    columns: list[bigquery.SchemaField] | None = None
    """What its transform returns after the deploy, if a dry run could tell."""

    @classmethod
    def of(cls, site: Site, flow: Flow, **facts: Any) -> "Draft":
        return cls(site, flow, flow.execution_options, flow.destination_table_options, **facts)

    @property
    def destination(self) -> str:
        return str(self.flow.destination)

    @property
    def builders(self) -> Mapping[str, Flow]:
        """The project's flows, by destination."""
        return _by_destination(self.site)

    @property
    def sources(self) -> list[ResourceId]:
        named = [*self.flow.inputs, *(self.execution_options.get("additional_sources") or [])]
        return list(dict.fromkeys(map(ResourceId.parse, named)))

    @property
    def lookups(self) -> list[dict[str, Any]]:
        return list((lookups_by_table(self.execution_options.get("lookups") or []) | self.flow.lookups).values())

    @property
    def is_edited(self) -> bool:
        is_changed = self.flow.transform_id in self.changes or self.has_new_query or bool(self.edited_views)
        return not self.is_new and is_changed

    @property
    def changes_kind(self) -> bool:
        return self.deployed_kind not in (None, self.flow.kind)

    @property
    def has_changes(self) -> bool:
        return self.is_new or self.is_taking_over or self.is_edited or bool(self.changes)

    @property
    def mode(self) -> str:
        return str(self.execution_options.get("execution_mode") or "incremental").lower()

    @property
    def policy(self) -> str:
        return str(self.execution_options.get("on_schema_change") or "extend").lower()

    @property
    def sql(self) -> str:
        """The transform that will be live after the deploy."""
        flow = self.flow
        return flow.transform.sql if self.routines and flow.transform else self.call_of(flow.transform_id)

    def call_of(self, function: object) -> str:
        """A SELECT from its transform or from one of its assertions."""
        return call_of(function, is_dated=self.flow.is_dated)

    @property
    def full_run(self) -> str:
        """The command that gives its table the transform's columns and layout."""
        return f"`bqtools run {self.flow.parent or self.flow.name}{' --mode full' if self.flow.is_dated else ''}`"

    def file_of(self, check: Check | None = None) -> str | None:
        """The SQL file of the transform or of an assertion, if it has one."""
        written = self.site.config.flows.get(self.flow.name)
        if check is None or written is None or self.flow.transform is None:
            return self.flow.sql_file
        # The checks of a model come before those of the project file.
        files = dict(zip(reversed(self.flow.transform.checks), reversed(written.assertions), strict=False))
        return files[check].sql if check in files else None

    def change(self, action: Literal["create", "update"], detail: str = "", diff: str = "") -> Change:
        """A change to its table or view."""
        kind: Literal["table", "view"] = "view" if self.flow.kind == "view" else "table"
        return Change(action, kind, self.destination, self.flow.region, self.flow.name, diff, detail)

    def problem(self, text: str, file: str | None = None) -> str:
        """`file` is where to mend it; by default the project file."""
        file = file or (self.site.file or Path()).name
        return ": ".join(filter(None, [self.flow.name, file, text]))

    def refuse(self, text: str, file: str | None = None) -> None:
        self.plan.problems.append(self.problem(text, file))

    def note(self, text: str) -> None:
        self.plan.notes.append(f"{self.flow.name}: {text}")
