"""Group scheduled flows into chains, and write the script that each chain's scheduled query runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from bqtools.config.flow import Flow
from bqtools.config.schedule import Schedule
from bqtools.library.templates import render_template


@dataclass(frozen=True)
class Chain:
    """Flows that read each other and share a schedule, upstream first."""

    flows: tuple[Flow, ...]
    schedule: Schedule

    @property
    def region(self) -> str:
        return self.flows[0].region

    @property
    def title(self) -> str:
        first, *others = [flow.name for flow in self.flows if not flow.parent]
        return f"{first} and {len(others)} more" if others else first

    def script(self) -> str:
        statements = [(flow.name, statement) for flow in self.flows for statement in (flow.call(), *flow.exports())]
        if len(statements) == 1:
            return f"{statements[0][1]};"
        return render_template("scripts/chain.sql", statements=statements)


def chains(flows: Sequence[Flow]) -> list[Chain]:
    """Flows that do not read each other get a scheduled query each, so that neither waits for the other."""
    groups: list[set[str]] = []
    schedules = {flow.name: flow.schedule for flow in flows}
    for flow in flows:
        if flow.schedule:
            linked = {flow.name, *(name for name in flow.upstream if schedules.get(name) == flow.schedule)}
            joined = linked.union(*(group for group in groups if group & linked))
            groups = [*(group for group in groups if not group & linked), joined]
    members = (tuple(flow for flow in flows if flow.name in group) for group in groups)
    return [Chain(chain, schedule) for chain in members if (schedule := chain[0].schedule)]
