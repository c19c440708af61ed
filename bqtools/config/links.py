"""Which flows read which: their order, and the schedules that they share."""

from collections.abc import Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from heapq import heappop, heappush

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
        if len(cycle) == 2 and by_name[cycle[0]].is_dated and by_name[cycle[0]].sql_file:
            reason += ". To read its own earlier days from {{ destination }}, a flow needs `previous_days`"
        raise LinkError(cycle[0], reason) from None
    return _share_schedules(_upstream_first(by_name))


def _upstream_first(flows: dict[str, Flow]) -> list[Flow]:
    """In the order given, except that each flow follows all that it reads."""
    ordered: dict[str, Flow] = {}
    waiting = [(name, False) for name in reversed(flows)]
    while waiting:
        name, is_ready = waiting.pop()
        if is_ready:
            ordered[name] = flows[name]
        elif name not in ordered:
            waiting += [(name, True), *((other, False) for other in reversed(flows[name].upstream))]
    return list(ordered.values())


def _upstream(flow: Flow, builder: dict[str, Flow]) -> tuple[str, ...]:
    sql = flow.transform.sql if flow.transform else ""
    short = {f"{flow.destination.project}.{name}" for name in qualified_names(sql)} - {str(flow.destination)}
    behind_views = [table for lookup in flow.lookups.values() for table in lookup.get("reads", [])]
    own = {str(flow.destination)} if flow.execution_options.get("previous_days") else set()
    read = [*flow.inputs, *flow.lookups, *behind_views, *sorted((tables_named(sql) | short) - own)]
    upstream = {builder[table].name: builder[table] for table in read if table in builder}
    for other in upstream.values():
        if other.region != flow.region:
            reason = f"it runs in {flow.region} but reads {other.name}, which is in {other.region}: use one `region`"
            raise LinkError(flow.parent or flow.name, reason)
    return tuple(upstream)


def _share_schedules(flows: list[Flow]) -> tuple[Flow, ...]:
    """A flow that says nothing of its schedule follows its upstream, or else serves its downstream."""
    places = {flow.name: place for place, flow in enumerate(flows)}
    upstream = [[places[name] for name in flow.upstream] for flow in flows]
    downstream: list[list[int]] = [[] for _ in flows]
    for place, read in enumerate(upstream):
        for other in read:
            downstream[other].append(place)
    schedules = [flow.schedule if flow.states_schedule else None for flow in flows]

    def spread(start: list[int], givers: list[list[int]], takers: list[list[int]], direction: int) -> list[int]:
        """Pass schedules on in one direction, each flow after all that may give it one. Returns those that took one."""
        waiting = sorted(direction * taker for place in start for taker in takers[place])
        reached = []
        while waiting:
            place = direction * heappop(waiting)
            if not (flows[place].states_schedule or schedules[place]):
                offered = [schedule for giver in givers[place] if (schedule := schedules[giver])]
                schedules[place] = min(offered, key=lambda schedule: (schedule.paused, schedule.longest_gap))
                reached.append(place)
                for taker in takers[place]:
                    heappush(waiting, direction * taker)
        return reached

    fresh = [place for place, schedule in enumerate(schedules) if schedule]
    while fresh:
        following = spread(fresh, upstream, downstream, 1)
        fresh = spread([*fresh, *following], downstream, upstream, -1)
    return tuple(replace(flow, schedule=schedule) for flow, schedule in zip(flows, schedules, strict=True))
