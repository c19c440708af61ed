"""The Python API: open a project, then render, plan or deploy it."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bqtools.config.document import Document, find
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.library.routines import render_library
from bqtools.sql.routine import Routine
from bqtools.text import nearest

if TYPE_CHECKING:
    from bqtools.deploy.changes import Plan
    from bqtools.operations.adopt import Adoption
    from bqtools.operations.doctor import Finding
    from bqtools.operations.run import RunResult
    from bqtools.operations.status import FlowStatus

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
        chosen = {self.flow(name).name for name in names}
        known = sorted({tag for flow in self.flows for tag in flow.tags})
        for tag in tags:
            if tag not in known:
                raise ConfigError(f"No flow has the tag `{tag}`. {nearest(tag, known)}")
            chosen |= {flow.name for flow in self.flows if tag in flow.tags}
        return [flow for flow in self.flows if not chosen or chosen & {flow.name, flow.parent}]

    def render(self, flows: Sequence[Flow] | None = None) -> list[Routine]:
        """The routines of these flows; by default, each region's library and then those of every flow."""
        libraries = [render_library(self.library(region)) for region in self.regions] if flows is None else []
        return [*chain(*libraries, *(flow.routines() for flow in self._or_all(flows)))]

    def plan(self, flows: Sequence[Flow] | None = None, *, check_unchanged: bool = True, pause: bool = False) -> "Plan":
        """What a deploy would change, and what would stop it. Writes nothing; `Plan.apply` does."""
        from bqtools.deploy.planning import plan_project

        return plan_project(self, self._or_all(flows), check_unchanged=check_unchanged, pause=pause)

    def deploy(self, flows: Sequence[Flow] | None = None, *, pause: bool = False) -> "Plan":
        """Make the changes, and return them. With `pause`, schedules stay off until the next deploy."""
        plan = self.plan(flows, check_unchanged=False, pause=pause)
        plan.apply()
        return plan

    def run(self, flows: Sequence[Flow] | None = None, **execution_options: Any) -> "list[RunResult]":
        """Call `run_flow` for each flow, upstream first. A flow that fails has `errors`; nothing is raised."""
        from bqtools.operations.run import run_flows

        return run_flows(self, self._or_all(flows), **execution_options)

    def status(self, flows: Sequence[Flow] | None = None) -> "list[FlowStatus]":
        from bqtools.operations.status import flow_statuses

        return flow_statuses(self, self._or_all(flows))

    def doctor(self, flows: Sequence[Flow] | None = None) -> "list[Finding]":
        from bqtools.operations.doctor import diagnose

        return diagnose(self, self._or_all(flows))

    def adopt(self, flow: Flow, table: str) -> "Adoption":
        """Copy another tool's table into the flow's destination, without showing the price first."""
        from bqtools.operations.adopt import adopt
        from bqtools.operations.adopt.plan import plan_adoption

        return adopt(self, plan_adoption(self, flow, table))

    def _or_all(self, flows: Sequence[Flow] | None) -> Sequence[Flow]:
        return self.flows if flows is None else flows
