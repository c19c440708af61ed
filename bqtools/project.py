"""The Python API: open a project, then render, deploy, run and inspect its flows."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bqtools.config.deferral import deferral
from bqtools.config.document import Document, find
from bqtools.config.flow import Flow
from bqtools.config.resolve import Elsewhere
from bqtools.config.selection import selected
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.files.actions import Actions
from bqtools.library.days import fixed_day
from bqtools.library.routines import render_library
from bqtools.sql.routine import Routine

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
    from bqtools.operations.probes import ProbeReport
    from bqtools.operations.run import RunResult
    from bqtools.operations.status import FlowStatus
    from bqtools.operations.verify import Verification

__all__ = ["Flow", "Project"]


class Project(Site):
    """A project file, resolved for one target. Opening one is offline."""

    @classmethod
    def load(
        cls,
        path: str | PathLike[str] | None = None,
        *,
        target: str | None = None,
        defer: str | None = None,
        **settings: Any,
    ) -> "Project":
        """Open a project file or its folder; by default the nearest. `settings` win over its top-level keys.

        With `defer`, the flows that a method is given read the other flows' tables from that target.
        """
        file = find(None if path is None else Path(path))
        return cls(Document.read(file), file.parent, target, settings, defer)

    @classmethod
    def from_dict(
        cls,
        data: Mapping[str, Any],
        folder: str | PathLike[str] = ".",
        *,
        target: str | None = None,
        defer: str | None = None,
        **settings: Any,
    ) -> "Project":
        """A project from the keys that a project file would hold."""
        return cls(Document(dict(data)), Path(folder), target, settings, defer)

    def select(self, names: Iterable[str] = (), tags: Iterable[str] = ()) -> list[Flow]:
        """The flows with any of these names or tags, and their helpers, upstream first. With neither: all.

        A name may be a pattern such as `fi_*`. `+name` adds all that it reads, and `name+` all that reads it.
        """
        return selected(self.flows, names, tags)

    def render(self, flows: Sequence[Flow] | None = None) -> list[Routine]:
        """The routines of these flows; by default, each region's library and then those of every flow."""
        libraries = [render_library(self.library(region)) for region in self.regions] if flows is None else []
        return [*chain(*libraries, *(flow.routines() or () for flow in self._to_deploy(flows)[1]))]

    def install_scripts(self, region: str | None = None) -> list[str]:
        """The SQL that creates the library in a region, by default the first: one script, unless that is too long."""
        from bqtools.deploy.install import install_scripts

        region = region or self.regions[0]
        return install_scripts(self.library(region), region)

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
            *self._to_deploy(flows), check_unchanged=check_unchanged, pause=pause, decision=decision, prune=prune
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

        return run_flows(*self._as_deployed(flows), on_progress=on_progress, on_result=on_result, **execution_options)

    def status(self, flows: Sequence[Flow] | None = None, *, max_age: timedelta | None = None) -> "list[FlowStatus]":
        """Each flow's health. `max_age` is how old its last success may be, in place of what its schedule implies."""
        from bqtools.operations.status import flow_statuses

        return flow_statuses(*self._as_deployed(flows), max_age=max_age)

    def graph(self, flows: Sequence[Flow] | None = None, *, offline: bool = True) -> "Graph":
        """The flows and all that they read. Unless `offline`, also what the last deploy found."""
        from bqtools.operations.graph import flow_graph

        return flow_graph(*(self._to_deploy(flows) if offline else self._as_deployed(flows)), offline=offline)

    def history(self, flows: Sequence[Flow] | None = None, *, days: int = 30) -> "list[FlowHistory]":
        """Each flow's runs and cost in the last so many days."""
        from bqtools.operations.history import flow_histories

        return flow_histories(self, self._or_all(flows), days=days)

    def doctor(self, flows: Sequence[Flow] | None = None) -> "list[Diagnosis]":
        from bqtools.operations.doctor import diagnose

        return diagnose(*self._as_deployed(flows))

    def doctor_live(
        self,
        probes: Iterable[str] = (),
        *,
        regions: Iterable[str] = (),
        on_progress: Callable[[str], object] | None = None,
    ) -> "list[ProbeReport]":
        """Try what bqtools assumes of BigQuery, in a scratch dataset in each region. What failed is in the reports."""
        from bqtools.operations.probes import try_assumptions

        return try_assumptions(self, probes, regions, on_progress or (lambda _: None))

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
        return verify_flows(*self._as_deployed(flows), options, max_source_gb, dry_run, on_price, on_result)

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

        site, [flow] = self._as_deployed([flow])
        start_date, end_date = _fixed(flow, start_date), _fixed(flow, end_date)
        return prepare_adoption(site, flow, table, columns=columns, start_date=start_date, end_date=end_date)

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
        client, start_date, end_date = self.client(flow.region), _fixed(flow, start_date), _fixed(flow, end_date)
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

    def _to_deploy(self, flows: Sequence[Flow] | None) -> tuple[Site, Sequence[Flow]]:
        """The project and the flows, as `defer` makes them."""
        flows = self._or_all(flows)
        return self._reading(deferral(flows, self.others[self.defer]) if self.defer else {}, flows)

    def _as_deployed(self, flows: Sequence[Flow] | None) -> tuple[Site, Sequence[Flow]]:
        """The project and the flows, as the `defer` of each flow's last deploy has left them."""
        from bqtools.deploy.deferred import deployed_deferral

        flows = self._or_all(flows)
        return self._reading(deployed_deferral(self, flows) if self.others else {}, flows)

    def _reading(self, elsewhere: Elsewhere, flows: Sequence[Flow]) -> tuple[Site, Sequence[Flow]]:
        if not elsewhere:
            return self, flows
        site = self.reading(elsewhere)
        return site, [replace(site.flow(flow.name), came_along=flow.came_along) for flow in flows]


def _fixed(flow: Flow, day: date | None) -> date | None:
    """`yesterday` and its kin, in the flow's time zone."""
    return day and fixed_day(day, flow.execution_options.get("time_zone", "UTC"))
