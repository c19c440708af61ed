"""Write what was found into the flows' options, and say what a deploy makes of it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.ids import combined_lookups, lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.changes import Change, Plan, Stage, Step, diff
from bqtools.deploy.inputs.carried import carriers, execution_options_in
from bqtools.deploy.inputs.catalog import Function
from bqtools.deploy.inputs.discovery import Discovery, Inputs
from bqtools.deploy.live import Definition, LiveDataset
from bqtools.library.ownership import marked
from bqtools.library.routines import CONTENT_NAME
from bqtools.text import plural
from bqtools.transform import options_function

_MOST_LOOKUPS = 100


@dataclass(frozen=True)
class FlowInputs:
    """What a flow will watch: all that is declared, and all that was found."""

    flow: str
    sources: list[str]
    lookback_days: int
    lookahead_days: int
    lookups: list[dict[str, Any]]
    definitions: list[str]
    """The views and functions that count as part of its transform."""
    unproved: list[str]
    """The sources for which the window is only as declared."""

    def __str__(self) -> str:
        sides = ((self.lookback_days, "back"), (self.lookahead_days, "ahead"))
        window = " and ".join(f"{plural(days, 'day')} {side}" for days, side in sides if days) or "no window"
        doubt = (
            f" (as declared: its SQL does not show how far it reads {', '.join(self.unproved)})"
            if self.unproved
            else ""
        )
        lists = {"Lookups": list(map(_lookup_text, self.lookups)), "Views and functions": self.definitions}
        more = " ".join(f"{title}: {', '.join(items)}." for title, items in lists.items() if items)
        return f"{self.flow}: reads {', '.join(self.sources)} by date, with {window}{doubt}." + (more and f"\n  {more}")


def _lookup_text(lookup: dict[str, Any]) -> str:
    key = lookup.get("key", [])
    detail = (
        "not watched"
        if lookup.get("on_change") == "keep"
        else key and f"by {key if isinstance(key, str) else ' and '.join(key)}"
    )
    return f"{lookup['table']} ({detail})" if detail else str(lookup["table"])


@dataclass
class InputsPlan(Plan):
    inputs: list[FlowInputs] = field(default_factory=list)
    """In a deploy, only of the flows whose options change."""

    def extend(self, other: Plan) -> None:
        super().extend(other)
        self.inputs += other.inputs if isinstance(other, InputsPlan) else []

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "inputs": [asdict(each) for each in self.inputs]}


def plan_inputs(
    site: Site, region: str, flows: Sequence[Flow], datasets: Mapping[str, LiveDataset], *, is_shown: bool
) -> tuple[Plan, list[Flow]]:
    """Also the flows, with what was found in their options. Without `is_shown`, unchanged flows go unmentioned."""
    discovery = Discovery(site, region, flows)
    plan, planned = InputsPlan(), []
    for flow, inputs in zip(flows, side_by_side(discovery.inputs, flows), strict=True):
        if inputs is None:
            planned.append(flow)
            continue
        flow, dataset = with_inputs(flow, inputs), datasets[flow.destination.dataset_id]
        planned.append(flow)
        if routines := flow.routines():
            is_changed = dataset.change_for(routines.options, region) is not None
            is_edited = _is_edited(dataset, flow, inputs)
        else:
            steps, live = _carrier_steps(discovery, flow)
            plan.steps += [
                step for step in steps if step.change and step.change.name not in {c.name for c in plan.changes}
            ]
            is_changed = bool(steps)
            is_edited = bool(live and live.modified and inputs.edited_at and live.modified < inputs.edited_at)
        is_new = flow.destination.name not in dataset.tables
        plan.extend(
            _report(
                flow, inputs, is_refusable=is_new or is_edited, is_shown=is_shown or is_changed or is_new or is_edited
            )
        )
    return plan, planned


def with_inputs(flow: Flow, inputs: Inputs) -> Flow:
    """A SQL file or a model carries what was found with the flow's other options. A function by id has it apart."""
    found = {
        "additional_sources": inputs.sources,
        "lookups": combined_lookups(inputs.lookups),
        "definitions": inputs.definitions,
        "lookback_days": inputs.lookback_days,
        "lookahead_days": inputs.lookahead_days,
        "time_zone": inputs.time_zone,
    }
    flow = replace(flow, found_options={key: value for key, value in found.items() if value})
    if flow.transform is None:
        return flow
    options = dict(flow.execution_options)
    listed = [
        each
        for each in options.pop("additional_sources", [])
        if each not in flow.transform.assumed_sources or each in inputs.sources
    ]
    written = lookups_by_table(options.get("lookups", []))
    own_definitions = options.get("definitions", {})
    merged = {
        "additional_sources": [*listed, *(each for each in inputs.sources if each not in (*listed, str(flow.source)))],
        "lookups": combined_lookups(
            [written[n] if each.get("on_change") == "keep" else each for n, each in flow.lookups.items()]
        ),
        "definitions": {
            key: sorted({*own_definitions.get(key, []), *inputs.definitions.get(key, [])})
            for key in sorted({*own_definitions, *inputs.definitions})
        },
        **_window(flow),
    }
    options |= {key: value for key, value in merged.items() if value}
    return replace(flow, execution_options=options, transform=replace(flow.transform, execution_options=options))


def _window(flow: Flow) -> dict[str, int]:
    both = (flow.execution_options, flow.found_options)
    return {key: max(options.get(key, 0) for options in both) for key in ("lookback_days", "lookahead_days")}


def _is_edited(dataset: LiveDataset, flow: Flow, inputs: Inputs) -> bool:
    """Whether the transform differs from the live one, or a view or function has changed since the last deploy."""
    routines = flow.routines()
    assert routines
    live, options = (dataset.routines.get(routine.id.name) for routine in (routines.transform, routines.options))
    if live is None or not _unpinned(live).has_code_of(_unpinned(Definition.of_routine(routines.transform))):
        return True
    was_found = options is not None and "definitions" in execution_options_in(options.body)
    return (
        was_found and inputs.edited_at is not None and dataset.written_at[routines.options.id.name] < inputs.edited_at
    )


def _unpinned(definition: Definition) -> Definition:
    """A new version of a library function is no edit of the user's."""
    return replace(definition, body=CONTENT_NAME.sub(lambda name: name[0][1:].rpartition("_")[0], definition.body))


def _carrier_steps(discovery: Discovery, flow: Flow) -> tuple[list[Step], Function | None]:
    """The steps that make a function by id carry what was found in it, and the function that does so now."""
    description = marked(f"The inputs that bqtools found in {flow.transform_id}.")
    first, second = carriers(flow.transform_id)
    live = {id_: discovery.catalog.function(id_) for id_ in (first, second)}
    ours = {id_: function for id_, function in live.items() if function and function.description == description}
    is_free = first in ours or (live[first] is None and not discovery.deploys(flow.transform_id))
    wanted = first if is_free else second
    routine = options_function(wanted, {"execution_options": flow.found_options}, description)
    change = partial(Change, kind="routine", region=flow.region, flow=flow.name)
    steps = [
        Step(
            Stage.REMOVE,
            partial(discovery.client.delete_routine, str(id_), not_found_ok=True),
            change("delete", name=str(id_)),
        )
        for id_ in ours
        if id_ != wanted or not flow.found_options
    ]
    before = execution_options_in(ours[wanted].sql) if wanted in ours else None
    if flow.found_options and before != flow.found_options:
        write = partial(discovery.client.query_and_wait, routine.ddl)
        if before is None:
            steps.append(Step(Stage.REPLACE, write, change("create", name=str(wanted)), wave=2))
        else:
            texts = (
                json.dumps(each, indent=2, sort_keys=True, ensure_ascii=False) for each in (before, flow.found_options)
            )
            steps.append(Step(Stage.REPLACE, write, change("update", name=str(wanted), diff=diff(*texts)), wave=2))
    return steps, next(iter(ours.values()), None)


def _report(flow: Flow, inputs: Inputs, *, is_refusable: bool, is_shown: bool) -> InputsPlan:
    opening = f"{flow.name}: {flow.sql_file or flow.transform_id}"
    plan = InputsPlan(problems=[f"{opening}: {problem}." for problem in inputs.problems])
    if len(flow.lookups) > _MOST_LOOKUPS:
        plan.problems.append(
            f"{opening}: it reads {len(flow.lookups)} lookups, and a flow can watch {_MOST_LOOKUPS}: "
            "read them through a view, and list that under `lookups`."
        )
    if is_refusable:
        plan.problems += [f"{opening}: {fault}." for fault in inputs.faults]
    else:
        plan.notes += [
            f"{opening} is live and stays, but its next edit is refused unless this is put right: {fault}."
            for fault in inputs.faults
        ]
    if is_shown and not plan.problems:
        plan.notes += [f"{opening}: {note}." for note in inputs.notes]
        definitions = [name for key in ("views", "functions") for name in inputs.definitions.get(key, [])]
        lookups = list(flow.lookups.values())
        plan.inputs.append(
            FlowInputs(
                flow.name,
                flow.inputs,
                **_window(flow),
                lookups=lookups,
                definitions=definitions,
                unproved=inputs.unproved,
            )
        )
    return plan
