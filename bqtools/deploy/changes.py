"""What differs between a project and BigQuery, and the order in which to put it right."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from enum import IntEnum
from itertools import groupby
from typing import Any, Literal

from google.api_core.exceptions import BadRequest, Forbidden, NotFound

from bqtools.cloud.explain import explain
from bqtools.cloud.following import JobLost
from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.retrying import repeated
from bqtools.config.flow import Flow
from bqtools.errors import BqtoolsError


class Stage(IntEnum):
    """Each stage ends in every region before the next begins. Live transforms are not touched before REPLACE."""

    DATASETS = 0
    LIBRARY = 1
    """The routines with content names, which no run reaches yet."""
    SWITCH = 2
    """The public routines."""
    CREATE = 3
    CHECK = 4
    REPLACE = 5
    DECIDE = 6
    """What becomes of the dates that older definitions built."""
    SCHEDULE = 7
    REMOVE = 8
    RECORD = 9
    """The library's manifest. Until it is replaced, it keeps the generation before from being removed."""


# Each level of a chain takes two waves of a stage, the transform and its table. These follow the last level.
ASSERTIONS, TABLE_OPTIONS, OPTIONS = range(1_000_000, 1_000_003)


@dataclass(frozen=True)
class Change:
    action: Literal["create", "update", "delete"]
    kind: Literal["dataset", "routine", "table", "view", "schedule"]
    name: str
    region: str
    flow: str | None = None
    """None for the library and for schedules."""
    diff: str = ""
    detail: str = ""

    @property
    def is_in_library(self) -> bool:
        return self.kind == "routine" and self.flow is None


@dataclass(frozen=True)
class Step:
    """One request. Every step can be repeated, so a deploy that died is finished by the next."""

    stage: Stage
    run: Callable[[], object]
    change: Change | None = None
    wave: int = 0
    """Within a stage, the steps of one wave run side by side."""


@dataclass(frozen=True)
class Estimate:
    """What BigQuery expects a new flow's transform to read over all of its source's dates."""

    flow: str
    bytes: int
    dollars: float


@dataclass(frozen=True)
class Edit:
    """A dated flow that has a table, and whose definition changes in more than comments and white space."""

    flow: Flow
    estimate: Callable[[date, date], int | None]
    """The bytes that the new SQL reads from one date to another, by a dry run. None if BigQuery cannot tell yet."""
    last_copies: tuple[str, ...]
    """The columns that it drops, if the old SQL no longer runs: undoing the edit would not bring their values back."""


@dataclass(frozen=True)
class Leftover:
    """What a flow has left behind that the project no longer has."""

    destination: str
    kind: str
    routines: list[str]
    state: list[str]
    """The tables in which its runs kept their records."""


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Each of these stops a deploy before it writes anything."""
    edits: list[Edit] = field(default_factory=list)
    undated_edits: list[str] = field(default_factory=list)
    """The flows whose table or view is edited or taken over."""
    leftovers: list[Leftover] = field(default_factory=list)
    unread_schedules: str | None = None
    """Why the scheduled queries could not be compared. It is also a problem, or if no flow has a schedule a note."""
    take_back: Callable[[Sequence[Change]], str] | None = None
    """Removes what a deploy had created when it was refused, and says what is left."""

    @property
    def changes(self) -> list[Change]:
        return [step.change for step in self.steps if step.change]

    def extend(self, other: "Plan") -> None:
        self.steps += other.steps
        self.estimates += other.estimates
        self.notes += other.notes
        self.problems += other.problems
        self.edits += other.edits
        self.leftovers += other.leftovers
        self.undated_edits += other.undated_edits
        self.unread_schedules = self.unread_schedules or other.unread_schedules
        self.take_back = self.take_back or other.take_back

    def as_json(self) -> dict[str, Any]:
        return {
            "changes": [asdict(change) for change in self.changes],
            "estimates": [asdict(estimate) for estimate in self.estimates],
            "leftovers": [asdict(leftover) for leftover in self.leftovers],
            "notes": self.notes,
            "problems": self.problems,
            "unread_schedules": self.unread_schedules,
        }

    def apply(self, on_change: Callable[[Change], object] | None = None) -> None:
        """Make the changes. `on_change` is told of each one when it is made, possibly from another thread."""
        if self.problems:
            raise BqtoolsError("\n".join([*self.problems, "Nothing was changed."]))

        made: list[Change] = []

        def perform(step: Step) -> None:
            try:
                repeated(step.run)
            except JobLost as error:
                raise BqtoolsError(f"{error}\nThe deploy stops here. Deploy again to finish it.") from error
            except Exception as error:
                if not (step.change and (reason := explain(error))):
                    raise
                raise BqtoolsError(f"Could not {step.change.action} {step.change.name}: {reason}") from error
            if step.change:
                made.append(step.change)
                if on_change:
                    on_change(step.change)

        def order(step: Step) -> tuple[int, int]:
            return step.stage, step.wave

        try:
            for _, wave in groupby(sorted(self.steps, key=order), key=order):
                side_by_side(perform, wave)
        except BqtoolsError as error:
            if not (made and self.take_back and _is_refusal(error)):
                raise
            raise BqtoolsError(f"{error}\n{self.take_back(made)}") from error


def _is_refusal(error: BaseException | None) -> bool:
    """Whether BigQuery said no. After a lost connection or an outage, the next deploy goes on from there."""
    while isinstance(error, BqtoolsError):
        error = error.__cause__
    return isinstance(error, BadRequest | Forbidden | NotFound)


def diff(live: str, wanted: str) -> str:
    lines = difflib.unified_diff(live.splitlines(), wanted.splitlines(), "live", "project", lineterm="", n=2)
    return "\n".join(lines)
