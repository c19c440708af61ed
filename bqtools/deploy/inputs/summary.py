"""What `plan` shows of a flow's inputs."""

from dataclasses import asdict, dataclass, field
from typing import Any

from bqtools.config.flow import Flow
from bqtools.deploy.changes import Plan
from bqtools.deploy.inputs.judge import Inputs
from bqtools.text import plural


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

    @classmethod
    def of(cls, flow: Flow, inputs: Inputs) -> "FlowInputs":
        definitions = [name for key in ("views", "functions") for name in inputs.definitions.get(key, [])]
        back, ahead = flow.window.values()
        return cls(flow.name, flow.inputs, back, ahead, list(flow.lookups.values()), definitions, inputs.unproved)

    def __str__(self) -> str:
        sides = ((self.lookback_days, "back"), (self.lookahead_days, "ahead"))
        window = " and ".join(f"{plural(days, 'day')} {side}" for days, side in sides if days) or "no window"
        if self.unproved:
            window += f" (as declared: its SQL does not show how far it reads {', '.join(self.unproved)})"
        lists = {"Lookups": list(map(_lookup_text, self.lookups)), "Views and functions": self.definitions}
        more = " ".join(f"{title}: {', '.join(items)}." for title, items in lists.items() if items)
        return f"{self.flow}: reads {', '.join(self.sources)} by date, with {window}." + (more and f"\n  {more}")


def _lookup_text(lookup: dict[str, Any]) -> str:
    table, key = str(lookup["table"]), lookup.get("key")
    if lookup.get("on_change") == "keep":
        return f"{table} (not watched)"
    return f"{table} (by {key if isinstance(key, str) else ' and '.join(key)})" if key else table


@dataclass
class InputsPlan(Plan):
    inputs: list[FlowInputs] = field(default_factory=list)
    """In a deploy, only of the flows whose options change."""

    def extend(self, other: Plan) -> None:
        super().extend(other)
        self.inputs += other.inputs if isinstance(other, InputsPlan) else []

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "inputs": [asdict(each) for each in self.inputs]}
