"""Group scheduled flows into chains, and write the script that each chain's scheduled query runs."""

from collections.abc import Sequence
from dataclasses import dataclass

from bqtools.config.flow import Flow
from bqtools.config.schedule import Schedule
from bqtools.library.templates import environment, render_template
from bqtools.sql import identifier, readable_json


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
        if len(self.flows) == 1 and not self.flows[0].exports():
            return f"{self.flows[0].call()};"
        most = _most_flows()
        parts = [self.flows[first : first + most] for first in range(0, len(self.flows), most)]
        if len(parts) == 1:
            return f"{_run_flows(self.flows)};"
        return render_template("scripts/chain.sql", calls=list(map(_run_flows, parts)))


def _most_flows() -> int:
    """In one call of `run_flows`."""
    return int(vars(environment().get_template("library/chain/types.sql").module)["max_flows"])


def _run_flows(flows: Sequence[Flow]) -> str:
    entries = ",\n".join(f"  {readable_json(flow.entry())}" for flow in flows)
    return f"CALL {identifier(f'{flows[0].library}.run_flows')}([\n{entries}\n])"


def chains(flows: Sequence[Flow]) -> list[Chain]:
    """Flows that do not read each other get a scheduled query each, so that neither waits for the other.

    `flows` are upstream first. A flow that reads a view also reads what lies behind it, whatever the view's schedule.
    """
    scheduled = {flow.name: flow for flow in flows if flow.schedule and flow.is_run}
    behind: dict[str, set[str]] = {}
    neighbours: dict[str, list[str]] = {name: [] for name in scheduled}
    for flow in flows:
        read = {*flow.upstream, *(name for view in flow.upstream for name in behind.get(view, ()))}
        read = {name for name in read if name in scheduled}
        if flow.kind == "view":
            behind[flow.name] = read
        for name in read if flow.name in scheduled else ():
            if scheduled[name].schedule == flow.schedule:
                neighbours[name].append(flow.name)
                neighbours[flow.name].append(name)
    firsts: dict[str, str] = {}
    members: dict[str, list[Flow]] = {}
    for flow in scheduled.values():
        waiting = [flow.name]
        while waiting:
            if (name := waiting.pop()) not in firsts:
                firsts[name] = flow.name
                waiting += neighbours[name]
        members.setdefault(firsts[flow.name], []).append(flow)
    return [Chain(tuple(chain), schedule) for chain in members.values() if (schedule := chain[0].schedule)]
