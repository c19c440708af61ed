"""The Python API: open a project, then render, deploy, run and inspect its flows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bqtools.config.document import Document, find
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.files.actions import Actions
from bqtools.library.routines import render_library
from bqtools.sql.routine import Routine
from bqtools.text import nearest

if TYPE_CHECKING:
    from bqtools.deploy.changes import Plan
    from bqtools.deploy.rebuilds import Decision
    from bqtools.files.actions.trace import Trace
    from bqtools.operations.adopt import Adoption, PreparedAdoption
    from bqtools.operations.deliver import DeliveryResult
    from bqtools.operations.doctor import Diagnosis
    from bqtools.operations.graph import Graph
    from bqtools.operations.history import FlowHistory
    from bqtools.operations.ingest import IngestResult
    from bqtools.operations.run import RunResult
    from bqtools.operations.status import FlowStatus
    from bqtools.operations.verify import Verification

__all__ = ["Flow", "Project"]


class Project(Site):
    """A project file, resolved for one target. Opening one is offline."""

    @classmethod
    def load(cls, path: str | PathLike[str] | None = None, *, target: str | None = None, **settings: Any) -> "Project":
        """Open a project file or its folder; by default the nearest. `settings` win over its top-level keys."""
        file = find(None if path is None else Path(path))
        return cls(Document.read(file), file.parent, target, settings)

    @classmethod
    def from_dict(
        cls, data: Mapping[str, Any], folder: str | PathLike[str] = ".", *, target: str | None = None, **settings: Any
    ) -> "Project":
        """A project from the keys that a project file would hold."""
        return cls(Document(dict(data)), Path(folder), target, settings)

    def select(self, names: Iterable[str] = (), tags: Iterable[str] = ()) -> list[Flow]:
        """The flows with any of these names or tags, and their helpers, upstream first. With neither: all."""
        named = {self.flow(name).name for name in names}
        chosen = set(named)
        known = sorted({tag for flow in self.flows for tag in flow.tags})
        for tag in tags:
            if tag not in known:
                raise ConfigError(f"No flow has the tag `{tag}`. {nearest(tag, known)}")
            chosen |= {flow.name for flow in self.flows if tag in flow.tags}
        if not chosen:
            return list(self.flows)
        flows = [flow for flow in self.flows if flow.name in chosen or flow.parent in chosen]
        return [replace(flow, came_along=True) if flow.parent and flow.name not in named else flow for flow in flows]

    def render(self, flows: Sequence[Flow] | None = None) -> list[Routine]:
        """The routines of these flows; by default, each region's library and then those of every flow."""
        libraries = [render_library(self.library(region)) for region in self.regions] if flows is None else []
        return [*chain(*libraries, *(flow.routines() or () for flow in self._or_all(flows)))]

    def plan(
        self,
        flows: Sequence[Flow] | None = None,
        *,
        check_unchanged: bool = True,
        pause: bool = False,
        decision: "Decision | None" = None,
        prune: bool = False,
    ) -> "Plan":
        """What a deploy would change, and what would stop it. Writes nothing; `Plan.apply` does."""
        from bqtools.deploy.planning import plan_project

        return plan_project(
            self, self._or_all(flows), check_unchanged=check_unchanged, pause=pause, decision=decision, prune=prune
        )

    def deploy(
        self,
        flows: Sequence[Flow] | None = None,
        *,
        pause: bool = False,
        decision: "Decision | None" = None,
        prune: bool = False,
    ) -> "Plan":
        """Make the changes, and return them. With `pause`, schedules stay off until the next deploy.

        `decision` is `rebuild` or `keep_history`, for the dates that an edit outdates. `prune` removes the routines and
        state that removed flows left behind, and never their tables.
        """
        plan = self.plan(flows, check_unchanged=False, pause=pause, decision=decision, prune=prune)
        plan.apply()
        return plan

    def run(
        self,
        flows: Sequence[Flow] | None = None,
        *,
        on_progress: Callable[[str], object] | None = None,
        on_result: "Callable[[RunResult], object] | None" = None,
        **execution_options: Any,
    ) -> "list[RunResult]":
        """Call `run_flow` for each flow, upstream first. A flow that fails has `errors`; nothing is raised."""
        from bqtools.operations.run import run_flows

        return run_flows(self, self._or_all(flows), on_progress=on_progress, on_result=on_result, **execution_options)

    def status(self, flows: Sequence[Flow] | None = None, *, max_age: timedelta | None = None) -> "list[FlowStatus]":
        """Each flow's health. `max_age` is how old its last success may be, in place of what its schedule implies."""
        from bqtools.operations.status import flow_statuses

        return flow_statuses(self, self._or_all(flows), max_age=max_age)

    def graph(self, flows: Sequence[Flow] | None = None, *, offline: bool = False) -> "Graph":
        """The flows and all that they read. `offline` leaves out what only BigQuery can tell."""
        from bqtools.operations.graph import flow_graph

        return flow_graph(self, self._or_all(flows), offline=offline)

    def history(self, flows: Sequence[Flow] | None = None, *, days: int = 30) -> "list[FlowHistory]":
        """Each flow's runs and cost in the last so many days."""
        from bqtools.operations.history import flow_histories

        return flow_histories(self, self._or_all(flows), days=days)

    def doctor(self, flows: Sequence[Flow] | None = None) -> "list[Diagnosis]":
        from bqtools.operations.doctor import diagnose

        return diagnose(self, self._or_all(flows))

    def verify(
        self,
        flows: Sequence[Flow] | None = None,
        *,
        days: int | None = None,
        sample: int | None = None,
        margin_days: int | None = None,
        ignore_columns: Sequence[str] = (),
        max_source_gb: float | None = None,
        dry_run: bool = False,
        on_price: "Callable[[Verification], object] | None" = None,
        on_result: "Callable[[Verification], object] | None" = None,
    ) -> "list[Verification]":
        """Call `verify_flow` for each flow. `on_price` gets its plan before it reads; what failed is in `errors`."""
        from bqtools.operations.verify import verify_flows

        options = {"days": days, "sample": sample, "margin_days": margin_days, "ignore_columns": list(ignore_columns)}
        return verify_flows(self, self._or_all(flows), options, max_source_gb, dry_run, on_price, on_result)

    def prepare_adoption(
        self,
        flow: Flow,
        table: str,
        *,
        columns: Mapping[str, str] | None = None,
        start_date: date | None = None,
        end_date: date | None = None,
    ) -> "PreparedAdoption":
        """How another tool's table fits the flow's destination, and the price of a copy. Its `apply` copies."""
        from bqtools.operations.adopt import prepare_adoption

        return prepare_adoption(self, flow, table, columns=columns, start_date=start_date, end_date=end_date)

    def adopt(self, flow: Flow, table: str) -> "Adoption":
        """Copy another tool's table into the flow's destination, without showing the price first."""
        return self.prepare_adoption(flow, table).apply()

    def ingest(
        self,
        flows: Sequence[Flow] | None = None,
        *,
        replay: str | date | None = None,
        dry_run: bool = False,
        on_result: "Callable[[IngestResult], object] | None" = None,
    ) -> "list[IngestResult]":
        """Land new and changed files, and those of the date or prefix in `replay`. What failed is in `errors`."""
        from bqtools.operations.ingest import ingest_flows

        return ingest_flows(self, self._or_all(flows), replay=replay, dry_run=dry_run, on_result=on_result)

    def trace(
        self,
        flow: Flow,
        *,
        start_date: date | None = None,
        end_date: date | None = None,
        prefix: str | None = None,
        limit: int = 3,
    ) -> "Trace":
        """What each of the flow's actions does to landed events; by default those of the newest date."""
        from bqtools.files.actions.trace import trace

        if not isinstance(flow.model, Actions):
            fix = f"To preview it: bqtools run {flow.name} --dry-run"
            raise ConfigError(f"The flow {flow.name} has no `actions` to trace. {fix}")
        client = self.client(flow.region)
        return trace(
            client, flow.model, flow.dated_context, start_date=start_date, end_date=end_date, prefix=prefix, limit=limit
        )

    def deliver(
        self,
        flows: Sequence[Flow] | None = None,
        *,
        resend: bool = False,
        dry_run: bool = False,
        on_result: "Callable[[DeliveryResult], object] | None" = None,
    ) -> "list[DeliveryResult]":
        """Send each output the dates that changed, or with `resend` all. What failed is in `errors`."""
        from bqtools.operations.deliver import deliver_flows

        return deliver_flows(self, self._or_all(flows), resend=resend, dry_run=dry_run, on_result=on_result)

    def _or_all(self, flows: Sequence[Flow] | None) -> Sequence[Flow]:
        return self.flows if flows is None else flows
