"""Compare a project with what is live, region by region, without writing anything."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.deploy.changes import Plan, Stage
from bqtools.deploy.flows import FlowPlanner, datasets_of
from bqtools.deploy.library import plan_library
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.probe import Probe
from bqtools.deploy.schedules import plan_schedules
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.events.wildcards import absent_export_types
from bqtools.library.routines import render_library

if TYPE_CHECKING:
    from bqtools.project import Project


def plan_project(project: "Project", flows: Sequence[Flow], *, check_unchanged: bool, pause: bool) -> Plan:
    """The library in every region, these flows, and their schedules."""
    for region in project.regions:
        project.client(region)  # Here, so that the threads share one login.
    tasks: list[Callable[[], Plan]] = [
        partial(_plan_region, project, region, [flow for flow in flows if flow.region == region], check_unchanged)
        for region in project.regions
    ]
    if project.flows or project.file or project.config.name:
        tasks.append(partial(plan_schedules, project, flows, pause=pause))
    plan = Plan()
    for part in side_by_side(lambda task: task(), tasks):
        plan.extend(part)
    checks = [step for step in plan.steps if step.stage == Stage.CHECK]
    if len(checks) == 1:
        # A lone statement is its own check: if it fails, nothing has been replaced.
        plan.steps.remove(checks[0])
    return plan


def _plan_region(project: "Project", region: str, flows: list[Flow], check_unchanged: bool) -> Plan:
    client, library = project.client(region), project.library(region)
    written = dict.fromkeys(dataset for flow in flows for dataset in datasets_of(flow))
    read = side_by_side(lambda id_: LiveDataset.read(client, id_, tables=id_ in written), {library: None, **written})
    datasets = {dataset.id: dataset for dataset in read}
    plan = plan_library(client, datasets[library], region)
    for dataset_id in written:
        if dataset_id != library:
            fix = "set the flow's `region` to where its data is, or choose another dataset"
            plan.extend(datasets[dataset_id].plan_existence(client, region, fix))
    if flows and not plan.problems:
        flows = side_by_side(partial(_fitted_to_export, client), flows)
        changed = {change.name for change in plan.changes}
        pending = {str(routine.id): routine for routine in render_library(library) if str(routine.id) in changed}
        for routine in (routine for flow in flows for routine in flow.routines()):
            if routine.id.name not in datasets[routine.id.dataset_id].routines:
                pending[str(routine.id)] = routine
        plan.extend(FlowPlanner(project, region, datasets, Probe(client, pending), check_unchanged).plan(flows))
    return plan


def _fitted_to_export(client: bigquery.Client, flow: Flow) -> Flow:
    """A wildcard that matches no table is an error, so a GA4 transform depends on the kinds of shard that exist."""
    if not (flow.transform and isinstance(flow.model, Ga4Events)):
        return flow
    context = replace(flow.context, absent_export_types=absent_export_types(client, flow.source))
    fitted = flow.model.compile(context)
    checks = (*fitted.checks, *flow.transform.checks[len(fitted.checks) :])
    return replace(flow, context=context, transform=replace(flow.transform, sql=fitted.sql, checks=checks))
