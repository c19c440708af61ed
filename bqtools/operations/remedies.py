"""The commands that settle what a run reports. Its messages cannot give them, as SQL does not know the flow."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from itertools import groupby

from google.api_core.exceptions import GoogleAPICallError

from bqtools.cloud.tables import FIRST_PARTITION, LAST_PARTITION, partition_day
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.records import Finding, Remedy, held_dates
from bqtools.sql import identifier
from bqtools.text import date_runs

# A decision reaches the dates of these findings too.
_REBUILDS = ("outdated", "over_rebuild_budget", "pending")
_CHECKED = ("assertion", "assertion_undated", "nothing_written")
# For a table or view, by the code of a finding: each purpose with its arguments.
_UNDATED: dict[str, list[tuple[str, ...]]] = {
    "in_doubt": [("to keep its rows", "--keep-history"), ("to refresh it", "--rebuild")],
    "held": [("to refresh it", "--rebuild")],
    "at_risk": [("to refresh it all the same", "--rebuild")],
    "pending": [("to refresh it now", "--mode", "full")],
    "over_budget": [("to refresh it all the same", "--mode", "full")],
    "assertion": [("to check again, and see a row", "--mode", "full")],
}


def with_remedies(site: Site, flow: Flow, findings: list[Finding]) -> list[Finding]:
    """`findings` are all those of one run."""
    return [replace(each, remedies=tuple(_remedies(site, flow, each, findings))) for each in findings]


def _remedies(site: Site, flow: Flow, finding: Finding, findings: list[Finding]) -> Iterator[Remedy]:
    def run(*arguments: str) -> str:
        target = ["--target", site.target] if site.target else []
        return shlex.join(["bqtools", "run", flow.name, *target, *arguments])

    def replace_dates(purpose: str, dates: Iterable[date]) -> Iterator[Remedy]:
        for first, last in date_runs(dates):
            yield Remedy(purpose, run("--start-date", str(first), "--end-date", str(last)))

    if not flow.is_dated:
        yield from (Remedy(purpose, run(*arguments)) for purpose, *arguments in _UNDATED.get(finding.code, ()))
    elif finding.code == "outdated":
        yield from (Remedy("to rebuild them", run("--rebuild", *scope)) for scope in _scopes(finding, findings))
    elif finding.code == "older":
        yield from replace_dates("to rebuild them", finding.dates)
    elif finding.level == "decision" or finding.code == "over_rebuild_budget":
        scopes = _scopes(finding, findings)
        yield from (Remedy("to keep them", run("--keep-history", *scope)) for scope in scopes)
        yield from (Remedy("to rebuild them", run("--rebuild", *scope)) for scope in scopes)
    elif finding.code == "below_bound":
        yield Remedy("to build them", run("--end-date", str(max(finding.dates))))
    elif finding.code == "deleted_rows":
        yield from replace_dates("to bring the rows back", set(finding.dates) - set(held_dates(findings)))
    elif finding.code == "failing":
        yield from replace_dates("to try again, and see a row", finding.dates)
    elif finding.code in _CHECKED and finding.level == "warning":
        yield from replace_dates("to check again", finding.dates)
    elif finding.code == "expired":
        statement = f"ALTER TABLE {identifier(flow.destination)} SET OPTIONS (partition_expiration_days = NULL)"
        yield Remedy("to lift the expiry, in BigQuery", statement, is_sql=True)
    elif finding.code == "undated_rows":
        for rows in _undated_rows(site, flow):
            yield Remedy("to see them, in BigQuery", f"SELECT * {rows}", is_sql=True)
            yield Remedy("to delete them from the source", f"DELETE {rows}", is_sql=True)


def _scopes(finding: Finding, findings: list[Finding]) -> list[list[str]]:
    """A decision settles every date that waits for one. These options keep it from the dates of other findings."""
    own = set(finding.dates)
    waiting = {day for each in findings if each.level == "decision" or each.code in _REBUILDS for day in each.dates}
    if waiting == own:
        return [[]]
    spans = [list(days) for is_own, days in groupby(sorted(waiting), key=own.__contains__) if is_own]
    return [["-o", f"earliest_date={days[0]}", "-o", f"latest_date={days[-1]}"] for days in spans]


def _undated_rows(site: Site, flow: Flow) -> Iterator[str]:
    """FROM and WHERE, for each source that can have such rows."""
    for source in (source for source in flow.inputs if not source.endswith(("_", "*"))):
        with suppress(GoogleAPICallError):
            table = site.client(flow.region).get_table(source)
            if table.time_partitioning and table.time_partitioning.field:
                day = partition_day(table)
                outside = f"{day} NOT BETWEEN '{FIRST_PARTITION}' AND '{LAST_PARTITION}'"
                yield f"FROM {identifier(source)} WHERE {day} IS NULL OR {outside}"
