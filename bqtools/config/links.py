"""Which flows read which: their order, and the schedules that they share."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from bqtools.config.flow import Flow
from bqtools.errors import ConfigError
from bqtools.sql.scan import qualified_names, tables_named


class LinkError(ConfigError):
    def __init__(self, flow: str, reason: str) -> None:
        super().__init__(f"{flow}: {reason}.")
        self.flow, self.reason = flow, reason


def linked(flows: Sequence[Flow]) -> tuple[Flow, ...]:
    """All of a project's flows, upstream first, each with its `upstream` and the schedule of its chain."""
    builder = {str(flow.destination): flow for flow in flows}
    by_name = {flow.name: replace(flow, upstream=_upstream(flow, builder)) for flow in flows}
    try:
        TopologicalSorter({name: flow.upstream for name, flow in by_name.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1]
        reason = f"these flows read each other in a cycle, so none can go first: {' -> '.join(cycle)}"
        raise LinkError(cycle[0], reason) from None
    ordered: dict[str, Flow] = {}

    def add(flow: Flow) -> None:
        if flow.name not in ordered:
            for name in flow.upstream:
                add(by_name[name])
            ordered[flow.name] = flow

    for flow in by_name.values():
        add(flow)
    return _share_schedules(ordered)


def _upstream(flow: Flow, builder: dict[str, Flow]) -> tuple[str, ...]:
    sql = flow.transform.sql if flow.transform else ""
    short = {f"{flow.destination.project}.{name}" for name in qualified_names(sql)} - {str(flow.destination)}
    behind_views = [table for lookup in flow.lookups.values() for table in lookup.get("reads", [])]
    read = [*flow.inputs, *flow.lookups, *behind_views, *sorted(tables_named(sql) | short)]
    upstream = {builder[table].name: builder[table] for table in read if table in builder}
    for other in upstream.values():
        if other.region != flow.region:
            reason = f"it runs in {flow.region} but reads {other.name}, which is in {other.region}: use one `region`"
            raise LinkError(flow.parent or flow.name, reason)
    return tuple(upstream)


def _share_schedules(flows: dict[str, Flow]) -> tuple[Flow, ...]:
    """A flow that says nothing of its schedule follows its upstream, or else serves its downstream."""
    silent = [flow for flow in flows.values() if not flow.states_schedule]
    schedules = {name: flow.schedule if flow.states_schedule else None for name, flow in flows.items()}

    def inherit(flow: Flow, neighbours: list[str]) -> None:
        offered = [schedule for name in neighbours if (schedule := schedules[name])]
        most_often = min(offered, key=lambda schedule: (schedule.paused, schedule.longest_gap), default=None)
        schedules[flow.name] = schedules[flow.name] or most_often

    before = None
    while before != schedules:
        before = dict(schedules)
        for flow in silent:
            inherit(flow, list(flow.upstream))
        for flow in reversed(silent):
            inherit(flow, [other.name for other in flows.values() if flow.name in other.upstream])
    return tuple(replace(flow, schedule=schedules[name]) for name, flow in flows.items())
