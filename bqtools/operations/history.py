"""What each flow's runs did and cost, from the run logs."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from bqtools.cloud.client import location_of
from bqtools.cloud.jobs import job_link
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.library.own_tables import run_log
from bqtools.library.templates import render_template
from bqtools.records import by_run_log
from bqtools.text import date_runs

MOST_DAYS = 36_500


@dataclass(frozen=True)
class Work:
    """What a run built for one reason."""

    reason: str
    ranges: list[tuple[date, date]]
    """The first and last date of each range. A table or a view has none."""

    @property
    def date_count(self) -> int:
        return sum((last - first).days + 1 for first, last in self.ranges)


@dataclass(frozen=True)
class PastRun:
    """One run; or the newest of several in a row that built nothing and said the same, with their count and cost."""

    started_at: datetime
    finished_at: datetime
    status: str
    execution_mode: str | None
    work: list[Work]
    rows_written: int
    warnings: list[str]
    error: str | None
    """Without whatever might quote a row. The job has all of it."""
    job_id: str | None
    job_url: str | None
    count: int
    first_started_at: datetime
    bytes_billed: int
    """By this flow alone, also where its job ran others."""
    dollars: float


@dataclass
class FlowHistory:
    flow: str
    destination: str
    kind: str
    runs: list[PastRun] = field(default_factory=list)
    """Newest first."""

    @property
    def run_count(self) -> int:
        return sum(run.count for run in self.runs)

    @property
    def failure_count(self) -> int:
        return sum(run.count for run in self.runs if run.status == "failed")

    @property
    def bytes_billed(self) -> int:
        return sum(run.bytes_billed for run in self.runs)

    @property
    def dollars(self) -> float:
        return sum(run.dollars for run in self.runs)

    def as_json(self) -> dict[str, Any]:
        totals = {name: getattr(self, name) for name in ("run_count", "failure_count", "bytes_billed", "dollars")}
        fields = asdict(self)
        runs = fields.pop("runs")
        return {**fields, **totals, "runs": runs}


def flow_histories(site: Site, flows: Iterable[Flow], *, days: int = 30) -> list[FlowHistory]:
    """One query for each dataset. Its log is clustered by destination, so it reads little of other flows."""
    if not 1 <= days <= MOST_DAYS:
        raise ConfigError(f"days cannot be {days}: give a number from 1 to {MOST_DAYS:,}.")
    flows = list(flows)
    histories = {str(flow.destination): FlowHistory(flow.name, str(flow.destination), flow.kind) for flow in flows}
    groups = by_run_log(flows)
    clients = {flow.region: site.client(flow.region) for flow in flows}
    logs = side_by_side(lambda group: _read_log(clients[group[0].region], group, days), groups)
    for group, rows in zip(groups, logs, strict=True):
        for row in rows:
            histories[row["destination_id"]].runs.append(_past_run(site, group[0].region, row))
    return list(histories.values())


def _read_log(client: bigquery.Client, flows: Sequence[Flow], days: int) -> list[bigquery.Row]:
    log, tables = run_log(flows[0].destination), [str(flow.destination) for flow in flows]
    try:
        return list(client.query_and_wait(render_template("scripts/history.sql", log=log, tables=tables, days=days)))
    except NotFound:
        return []


def _past_run(site: Site, region: str, row: bigquery.Row) -> PastRun:
    run = row["newest"]
    return PastRun(
        started_at=run["started_at"],
        finished_at=run["finished_at"],
        status=run["status"],
        execution_mode=run["execution_mode"],
        work=_work(run["reasons"] or []),
        rows_written=run["rows_written"] or 0,
        warnings=run["warnings"] or [],
        error=run["error"],
        job_id=run["job_id"],
        job_url=run["job_id"] and job_link(site.id, location_of(region), run["job_id"]),
        count=row["run_count"],
        first_started_at=row["first_started_at"],
        bytes_billed=row["total_bytes_billed"],
        dollars=site.price(row["total_bytes_billed"]),
    )


def _work(reasons: list[dict[str, Any]]) -> list[Work]:
    dates: dict[str, list[date]] = {}
    for entry in reasons:
        dates.setdefault(entry["reason"], []).append(entry["date"])
    return [Work(reason, date_runs(filter(None, days))) for reason, days in dates.items()]
