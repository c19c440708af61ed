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
    wider_windows: list[dict[str, Any]] = field(default_factory=list)
    """The sources that are read further than the others."""

    @classmethod
    def of(cls, flow: Flow, inputs: Inputs) -> "FlowInputs":
        definitions = [name for key in ("views", "functions") for name in inputs.definitions.get(key, [])]
        back, ahead = flow.window.values()
        return cls(
            flow.name,
            flow.inputs,
            back,
            ahead,
            list(flow.lookups.values()),
            definitions,
            inputs.unproved,
            inputs.wider_windows,
        )

    def __str__(self) -> str:
        window = _window_text(self.lookback_days, self.lookahead_days)
        for wider in self.wider_windows:
            window += f"; {wider['table']} with {_window_text(wider['lookback_days'], wider['lookahead_days'])}"
        if self.unproved:
            window += f" (as declared: its SQL does not show how far it reads {', '.join(self.unproved)})"
        lists = {"Lookups": list(map(_lookup_text, self.lookups)), "Views and functions": self.definitions}
        more = " ".join(f"{title}: {', '.join(items)}." for title, items in lists.items() if items)
        return f"{self.flow}: reads {', '.join(self.sources)} by date, with {window}." + (more and f"\n  {more}")


def _window_text(back: int, ahead: int) -> str:
    sides = ((back, "back"), (ahead, "ahead"))
    return " and ".join(f"{plural(days, 'day')} {side}" for days, side in sides if days) or "no window"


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
