"""Call `verify_flow`: first for its price, then to compare."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from google.api_core.exceptions import GoogleAPICallError, NotFound
from google.cloud import bigquery

from bqtools.cloud.explain import explain
from bqtools.cloud.jobs import execute
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import BqtoolsError
from bqtools.library.options import of_other_modes
from bqtools.records import deployment_gap, range_bytes
from bqtools.sql import identifier, literal


@dataclass(frozen=True)
class VerifiedDate:
    date: date
    verdict: str | None = None
    """None in a plan. docs/verify.md lists them."""
    reason: str | None = None
    """Why a run would build it, or else the code of a finding that names it."""
    table_rows: int | None = None
    transform_rows: int | None = None
    extra_rows: int = 0
    """Rows of the table that the transform does not give for that day alone; if `range_dependent`, of a wider call."""
    missing_rows: int = 0
    columns: list[str] = field(default_factory=list)
    """Some columns that differ, if the numbers of rows do not."""
    extra_row: str | None = None
    """As JSON, cut at 2,000 characters."""
    missing_row: str | None = None


@dataclass(frozen=True)
class Verification:
    flow: str
    status: str = "failed"
    """As `verify_flow` returns it (`equal`, `different`, `unchecked`, `planned`), `failed`, or `skipped`."""
    dates: list[VerifiedDate] = field(default_factory=list)
    held_dates: list[date] = field(default_factory=list)
    due_dates: list[date] = field(default_factory=list)
    failing_dates: list[date] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The columns that were not compared, and why."""
    margin_days: int | None = None
    least_bytes: int = 0
    """By BigQuery's estimate for the transform, if no date differs."""
    most_bytes: int = 0
    bytes_billed: int = 0
    errors: list[str] = field(default_factory=list)

    @property
    def is_sound(self) -> bool:
        return self.status != "different" and not self.errors


Report = Callable[[Verification], object]


def verify_flows(
    site: Site,
    flows: Iterable[Flow],
    options: Mapping[str, Any],
    max_source_gb: float | None,
    dry_run: bool,
    on_price: Report | None,
    on_result: Report | None,
) -> list[Verification]:
    """Each flow in turn. One that cannot be compared has its `errors` filled, and the rest go on.

    A table or view is skipped: it has no dates that could be built apart, or fall behind the others.
    """
    given = {key: value for key, value in options.items() if value not in (None, [])}
    cap = {} if max_source_gb is None else {"max_source_gb": max_source_gb}
    results = []
    for flow in flows:
        if flow.is_dated:
            result = _verified(site.client(flow.region), flow, cap, given, dry_run, on_price)
        else:
            result = Verification(flow.name, "skipped")
        results.append(result)
        if on_result:
            on_result(result)
    return results


def _verified(
    client: bigquery.Client,
    flow: Flow,
    cap: dict[str, Any],
    options: dict[str, Any],
    dry_run: bool,
    on_price: Report | None,
) -> Verification:
    try:
        plan = _called(client, flow, {**cap, "dry_run": True}, options)
        if dry_run or plan.errors:
            return plan
        if on_price:
            on_price(plan)
        compared = _called(client, flow, cap, options)
    except (BqtoolsError, GoogleAPICallError) as error:
        return Verification(flow.name, errors=[_gap(client, flow) or explain(error) or str(error)])
    billed = plan.bytes_billed + compared.bytes_billed
    return replace(compared, least_bytes=plan.least_bytes, most_bytes=plan.most_bytes, bytes_billed=billed)


def _called(client: bigquery.Client, flow: Flow, execution: dict[str, Any], options: dict[str, Any]) -> Verification:
    # A function that bqtools did not deploy does not carry the flow's options.
    own = {} if flow.transform else flow.execution_options
    passed = {key: value for key, value in own.items() if key not in of_other_modes(own, "incremental")} | execution
    arguments = [str(flow.source), str(flow.transform_id), str(flow.destination), passed or None, options or None]
    call = f"CALL {identifier(f'{flow.library}.verify_flow')}({', '.join(map(literal, arguments))})"
    outcome = execute(client, call, tell=lambda _: None, repeat=bool(execution.get("dry_run")))
    if outcome.error:
        return Verification(flow.name, bytes_billed=outcome.bytes_billed, errors=[_gap(client, flow) or outcome.error])
    [row] = outcome.rows
    least_bytes, most_bytes = _price(client, flow, row) if row["status"] == "planned" else (0, 0)
    return Verification(
        flow.name,
        row["status"],
        [_verified_date(**each) for each in row["dates"]],
        row["held_dates"],
        row["due_dates"],
        row["failing_dates"],
        {each["name"]: each["reason"] for each in row["left_out"]},
        row["margin_days"],
        least_bytes,
        most_bytes,
        outcome.bytes_billed,
        [row["problem"]] if row["problem"] else [],
    )


def _verified_date(difference: Mapping[str, Any] | None, **facts: Any) -> VerifiedDate:
    return VerifiedDate(**facts, **(difference or {}))


def _price(client: bigquery.Client, flow: Flow, plan: Mapping[str, Any]) -> tuple[int, int]:
    """The procedure prices by the source's metadata, which knows nothing of columns or lookups. A dry run does."""
    daily = range_bytes(client, flow, [(each["date"], each["date"]) for each in plan["dates"]])
    wide = range_bytes(client, flow, [(each["start_date"], each["end_date"]) for each in plan["wide_ranges"]])
    least = daily + wide + plan["table_bytes"]
    return least, 2 * least + daily


def _gap(client: bigquery.Client, flow: Flow) -> str | None:
    """What to deploy, if that explains an error."""
    try:
        client.get_routine(f"{flow.library}.verify_flow")
    except NotFound:
        return f"{flow.library}.verify_flow does not exist: run `bqtools deploy`."
    except GoogleAPICallError:
        return None
    return deployment_gap(client, flow)
