"""Compare a project with what is live, region by region, without writing anything."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from google.cloud import bigquery

from bqtools.cloud.billing import SANDBOX_EXPIRY_MS, billing_problem
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.links import LinkError
from bqtools.config.site import Site
from bqtools.deploy.changes import Plan, Stage
from bqtools.deploy.dataset_list import DatasetList
from bqtools.deploy.fitting import fit_flows
from bqtools.deploy.flows import FlowPlanner, datasets_of
from bqtools.deploy.identity import Identity
from bqtools.deploy.inputs.carried import with_carried_inputs, with_flows
from bqtools.deploy.inputs.plan import plan_inputs
from bqtools.deploy.inputs.summary import InputsPlan
from bqtools.deploy.leftovers import Leftovers
from bqtools.deploy.library import plan_library
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_library import LiveLibrary
from bqtools.deploy.live_objects import LiveObjects
from bqtools.deploy.plain_names import as_if_pinned, unchanged_functions
from bqtools.deploy.probe import Probe
from bqtools.deploy.rebuilds import Decision, plan_rebuilds
from bqtools.deploy.schedules import plan_schedules, scheduled_tables
from bqtools.deploy.wildcards import wildcard_hints, without_siblings
from bqtools.library.routines import render_library


def plan_project(
    site: Site,
    flows: Sequence[Flow],
    *,
    check_unchanged: bool,
    pause: bool,
    decision: Decision | None = None,
    prune: bool = False,
) -> Plan:
    """The library in every region, these flows, and their schedules. `prune` removes what removed flows left."""
    for region in site.regions:
        site.client(region)  # Here, so that the threads share one login.

    # A deploy of all flows takes the removed ones out of the schedules, and any other may not.
    scheduled = scheduled_tables(site) if prune and len(flows) < len(site.flows) else set()

    def plan_region(region: str) -> tuple[Plan, list[Flow]]:
        regional = [flow for flow in flows if flow.region == region]
        plan, known, datasets = _plan_region(site, region, regional, check_unchanged)
        listed = DatasetList(datasets[site.library(region)], Identity.of(site))
        written = {flow.destination.dataset_id for flow in regional}
        if (prune or check_unchanged) and (site.file or site.config.name):
            leftovers = Leftovers(with_flows(site, known)[0], region, prune, scheduled)
            plan.extend(leftovers.plan(listed, {id_: datasets[id_] for id_ in written}, written))
        else:
            plan.steps += listed.steps(site.client(region), listed.datasets | written)
        return plan, known

    plan, known = InputsPlan(), []
    for part, regional in side_by_side(plan_region, site.regions):
        plan.extend(part)
        known += regional
    if site.flows or site.file or site.config.name:
        # What the flows were found to read decides which of them share a schedule, and in which order.
        site = with_flows(site, known)[0]
        plan.extend(plan_schedules(site, [site.flow(flow.name) for flow in flows], pause=pause))
    # With no edit at all, a decision is about every dated flow that is selected.
    if not plan.problems and (plan.edits or not plan.undated_edits):
        plan.extend(plan_rebuilds(site, [flow for flow in flows if flow.is_dated], plan.edits, decision))
    if decision and plan.undated_edits:
        flag = f"--{decision.replace('_', '-')}"
        plan.notes.append(f"{flag} is about dated flows. For a table that waits for a decision: `bqtools run {flag}`.")
    checks = [step for step in plan.steps if step.stage == Stage.CHECK]
    if len(checks) == 1:
        # A lone statement is its own check: if it fails, nothing has been replaced.
        plan.steps.remove(checks[0])
    return plan


def _plan_region(
    site: Site, region: str, flows: list[Flow], check_unchanged: bool
) -> tuple[Plan, list[Flow], dict[str, LiveDataset]]:
    """Also the region's flows, with the inputs that were found, and the datasets that were read."""
    client, library = site.client(region), site.library(region)
    written = dict.fromkeys(dataset for flow in flows for dataset in datasets_of(flow))
    read = side_by_side(lambda id_: LiveDataset.read(client, id_, tables=id_ in written), {library: None, **written})
    datasets = {dataset.id: dataset for dataset in read}
    live_library = LiveLibrary(datasets[library])
    plan = InputsPlan()
    plan.extend(plan_library(client, live_library, region))
    for dataset_id in written:
        if dataset_id != library:
            fix = "set the flow's `region` to where its data is, or choose another dataset"
            plan.extend(datasets[dataset_id].plan_existence(client, region, fix))
    if any(flow.is_run for flow in flows) and _may_be_in_sandbox(datasets[library]):
        plan.problems += filter(None, [billing_problem(client)])
    if flows and not plan.problems:
        live, flows = LiveObjects(client), side_by_side(partial(_fitted, client), flows)
        flows = side_by_side(partial(without_siblings, live), flows)
        unchanged = unchanged_functions(live_library)
        datasets |= {id_: as_if_pinned(datasets[id_], library, unchanged) for id_ in written}
        fitted, flows = fit_flows(site, flows, datasets, plan, live)
        plan.extend(fitted)
        chosen = {flow.name for flow in flows}
        others = [flow for flow in site.flows if flow.region == region and flow.name not in chosen]
        others = side_by_side(partial(with_carried_inputs, client), others)
        found, known = plan_inputs(site, region, flows, others, datasets, live, show_all=check_unchanged)
        plan.extend(found)
        try:
            site, _ = with_flows(site, [*others, *known])
        except LinkError as error:
            plan.problems.append(str(error))
            return plan, [], datasets
        flows = [flow for flow in site.flows if flow.name in chosen]
        changed = {change.name for change in plan.changes}
        pending = {str(routine.id): routine for routine in render_library(library) if str(routine.id) in changed}
        for routine in (routine for flow in flows for routine in flow.routines() or ()):
            if routine.id.name not in datasets[routine.id.dataset_id].routines:
                pending[str(routine.id)] = routine
        probe = Probe(client, pending, shared=live)
        plan.extend(FlowPlanner(site, region, datasets, probe, check_unchanged).plan(flows))
        if plan.problems:
            plan.problems.extend(wildcard_hints(client, flows))
    return plan, [flow for flow in site.flows if flow.region == region], datasets


def _may_be_in_sandbox(library: LiveDataset) -> bool:
    """A dataset that keeps its tables for longer shows that its project has billing, and saves asking."""
    return library.location is None or 0 < (library.default_table_expiration_ms or 0) <= SANDBOX_EXPIRY_MS


def _fitted(client: bigquery.Client, flow: Flow) -> Flow:
    """The flow, compiled again if its model learns something from what is live."""
    if flow.transform is None or flow.model is None:
        return flow
    context = flow.model.fitted(flow.dated_context, client)
    if context == flow.context:
        return flow
    compiled = flow.model.compile(context)
    own_checks = flow.transform.checks[len(compiled.checks) :]
    transform = replace(flow.transform, sql=compiled.sql, checks=(*compiled.checks, *own_checks))
    return replace(flow, context=context, transform=transform.pinned(flow.library))
