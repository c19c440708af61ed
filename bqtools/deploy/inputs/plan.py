"""Write what was found into the flows' options, and say what a deploy makes of it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.ids import combined_lookups, lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.changes import Plan, Step
from bqtools.deploy.inputs.carried import execution_options_in
from bqtools.deploy.inputs.carrier import Carrier
from bqtools.deploy.inputs.catalog import unpinned
from bqtools.deploy.inputs.discovery import Discovery
from bqtools.deploy.inputs.followers import carrying_steps, followers
from bqtools.deploy.inputs.judge import Inputs
from bqtools.deploy.inputs.summary import FlowInputs, InputsPlan
from bqtools.deploy.inputs.undated import UndatedFlowInputs
from bqtools.deploy.live import Definition, LiveDataset
from bqtools.deploy.live_objects import LiveObjects
from bqtools.deploy.views import edited_views
from bqtools.sql import ResourceId
from bqtools.sql.routine import Routine

_MOST_LOOKUPS = 100


def plan_inputs(
    site: Site,
    region: str,
    flows: Sequence[Flow],
    others: Sequence[Flow],
    datasets: Mapping[str, LiveDataset],
    live: LiveObjects,
    *,
    show_all: bool,
) -> tuple[Plan, list[Flow]]:
    """Also the flows, and those of the `others` that read an edited view, with what was found in their options.

    Without `show_all`, unchanged flows go unmentioned.
    """
    views = edited_views(live, flows)
    selected = {flow.name for flow in flows}
    flows = [*flows, *followers(live, others, views)]
    discovery = Discovery(site, region, flows, live)
    plan, planned = InputsPlan(), []
    carried: dict[ResourceId, list[Step]] = {}
    for flow, inputs in zip(flows, side_by_side(discovery.inputs, flows), strict=True):
        flow = with_inputs(flow, inputs) if inputs else flow
        planned.append(flow)
        if inputs is None:
            continue
        dataset = datasets[flow.destination.dataset_id] if flow.name in selected else None
        is_edited = dataset is None or flow.destination.name not in dataset.tables or not views.isdisjoint(flow.views)
        if (routines := flow.routines()) is None:
            carrier = Carrier(discovery, flow)
            is_changed = bool(carried.setdefault(flow.transform_id, carrier.steps()))
            found_at = carrier.written_at
        elif dataset is None:
            plan.steps += carrying_steps(live, flow)
            is_changed, found_at = True, None
        else:
            is_changed = dataset.change_for(routines.options, region) is not None
            is_edited |= _differs(dataset, routines.transform)
            found_at = _found_at(dataset, routines.options)
        is_edited |= bool(found_at and inputs.edited_at and found_at < inputs.edited_at)
        plan.extend(_report(flow, inputs, is_edited=is_edited, is_shown=show_all or is_changed or is_edited))
    plan.steps += [step for steps in carried.values() for step in steps]
    return plan, planned


def with_inputs(flow: Flow, inputs: Inputs) -> Flow:
    """A SQL file or a model carries what was found with the flow's other options. A function by id has it apart."""
    flow = replace(flow, found_options=inputs.as_options())
    if flow.transform is None:
        return flow
    options = dict(flow.execution_options)
    # The tables behind a view are watched in its place.
    not_by_date = {*flow.transform.assumed_sources, *flow.views} - set(inputs.sources)
    declared = lookups_by_table(options.get("lookups", []))
    lookups = [declared[name] if each.get("on_change") == "keep" else each for name, each in flow.lookups.items()]
    merged = {
        "additional_sources": [each for each in flow.inputs[1:] if each not in not_by_date],
        "lookups": combined_lookups(lookups),
        "definitions": _combined_definitions(options.get("definitions", {}), inputs.definitions),
        "wider_windows": [*options.get("wider_windows", []), *inputs.wider_windows],
        "spreads_forward": inputs.spreads_forward,
        "time_zone": inputs.time_zone,
        "caveats": inputs.caveats,
        "refresh_daily": flow.found_options.get("refresh_daily"),
        **flow.window,
    }
    if not_by_date:
        options.pop("additional_sources", None)
    options |= {key: value for key, value in merged.items() if value}
    return replace(flow, execution_options=options, transform=replace(flow.transform, execution_options=options))


def _differs(dataset: LiveDataset, transform: Routine) -> bool:
    """Comments, white space and a new version of a library function are no edit."""
    if (live := dataset.routines.get(transform.id.name)) is None:
        return True
    before, after = (replace(each, body=unpinned(each.body)) for each in (live, Definition.of_routine(transform)))
    return not before.has_code_of(after)


def _combined_definitions(own: dict[str, Any], found: dict[str, Any]) -> dict[str, Any]:
    both = {key: sorted({*own[key], *found[key]}) for key in (own.keys() & found.keys()) - {"hashes", "behind"}}
    return own | found | both


def _found_at(dataset: LiveDataset, options: Routine) -> datetime | None:
    """When a deploy last wrote down the transform's views and functions."""
    live = dataset.routines.get(options.id.name)
    return dataset.written_at[options.id.name] if live and "definitions" in execution_options_in(live.body) else None


def _report(flow: Flow, inputs: Inputs, *, is_edited: bool, is_shown: bool) -> InputsPlan:
    opening = f"{flow.name}: {flow.sql_file or flow.transform_id}"
    problems = [*inputs.problems, *(inputs.faults if is_edited else ())]
    if len(flow.lookups) > _MOST_LOOKUPS and flow.is_run:
        problems.append(
            f"it reads {len(flow.lookups)} lookups, and a flow can watch {_MOST_LOOKUPS}: "
            "read them through a view, and list that under `lookups`"
        )
    if problems:
        return InputsPlan(problems=[f"{opening}: {problem}." for problem in problems])
    spared = "is live and stays, but its next edit is refused unless this is put right"
    plan = InputsPlan(notes=[f"{opening} {spared}: {fault}." for fault in inputs.faults])
    if is_shown:
        plan.notes += [f"{opening}: {note}." for note in inputs.notes]
        plan.inputs.append((FlowInputs if flow.is_dated else UndatedFlowInputs).of(flow, inputs))
    return plan
