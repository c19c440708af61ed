"""What `status` says of one flow."""

from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any, Literal

from bqtools.files.facts import FileFacts
from bqtools.records import Finding, History

DayState = Literal[
    "current",
    "pending",
    "missing",
    "older",
    "adopted",
    "held",
    "in_doubt",
    "edited",
    "expired",
    "below_bound",
    "failing",
]
Health = Literal["ok", "stale", "in_doubt", "failing"]
WORST_FIRST: tuple[Health, ...] = ("failing", "in_doubt", "stale", "ok")


@dataclass(frozen=True)
class Undelivered:
    """What one output lacks."""

    output: str
    dates: list[date]
    """None of a table that is sent whole."""
    since: datetime | None
    """When the oldest of these changes was built."""
    is_overdue: bool
    command: str
    """The one that sends them."""


@dataclass
class FlowStatus:
    flow: str
    destination: str
    schedule: str | None
    kind: str = "incremental"
    history: History = field(default_factory=History)
    checked_at: datetime | None = None
    """By BigQuery's clock, as all times here are."""
    source_modified_at: datetime | None = None
    newest_date: date | None = None
    """The newest date that has rows."""
    pending: dict[date, str] = field(default_factory=dict)
    """The dates that `run_flow` would build, and why."""
    calendar: dict[date, DayState] = field(default_factory=dict)
    due: str | None = None
    """Why a table is to be refreshed, or a view's assertions are to be run."""
    refreshed_at: datetime | None = None
    """Of a table: when it was last replaced."""
    row_count: int | None = None
    """Of a table."""
    files: FileFacts | None = None
    failures: list[str] = field(default_factory=list)
    staleness: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """All that keeps the table from equalling a full rebuild, and the warnings about rows that it holds. An error is
    also in `failures` or `staleness`."""
    undelivered: list[Undelivered] = field(default_factory=list)
    upstream: dict[str, Health] = field(default_factory=dict)
    """The worst few of the flows that it reads, directly or not, and that have trouble of their own."""
    failed_job_url: str | None = None
    """The job of the last failure, in the console. The log leaves out what might quote a row; the job has it."""

    @property
    def own_health(self) -> Health:
        """Of its table alone, which is what the flows that read it inherit."""
        if self.failures:
            return "failing"
        if any(finding.level == "decision" for finding in self.findings):
            return "in_doubt"
        return "stale" if self.staleness else "ok"

    @property
    def health(self) -> Health:
        is_behind = self.upstream or any(each.is_overdue for each in self.undelivered)
        return "stale" if is_behind and self.own_health == "ok" else self.own_health

    @property
    def warnings(self) -> list[Finding]:
        return [each for each in self.findings if each.level == "warning" and each.message not in self.staleness]

    def as_json(self) -> dict[str, Any]:
        fields = asdict(self)
        history = fields.pop("history")
        del history["standing_warnings"], history["is_known"]
        by_date = {name: {str(day): value for day, value in fields[name].items()} for name in ("pending", "calendar")}
        return {"flow": self.flow, "health": self.health, **fields, **history, **by_date}
