"""`bqtools verify`."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import cost, flow_selection, json_option, note, pass_project, print_json
from bqtools.cli.findings import paragraph
from bqtools.text import date_ranges, plural

if TYPE_CHECKING:
    from bqtools.operations.verify import Verification, VerifiedDate
    from bqtools.project import Project

_VERDICTS = {
    "range_dependent": "The transform depends on its range: it gives other rows for a day alone than within a wider "
    "range. Build each date from its own window alone.",
    "unstable": "The transform gives another number of rows each time, or its source changed meanwhile.",
    "stale": "The table is stale, and these dates are not due. To rebuild them: bqtools run FLOW --start-date DATE "
    "--end-date DATE",
    "due": "The table is stale, and these dates are due. `bqtools status` shows what they wait for.",
    "streaming": "The source is still being streamed into, and every run builds these dates.",
    "reordered": "Equal but for the order within arrays. If that matters, give ARRAY_AGG an ORDER BY and rebuild.",
}
_LEFT_OUT = {
    "volatile": "differs between two evaluations",
    "settled": "set by settle_updates",
    "ignored": "ignored",
    "not_in_transform": "only in the table",
    "not_in_table": "only in the transform",
}


@click.command()
@flow_selection
@click.option("--days", type=click.IntRange(0, 366), help="How many of the newest dates to compare; by default 7.")
@click.option("--sample", type=click.IntRange(0, 100), help="How many older dates to draw; by default 3.")
@click.option(
    "--margin-days",
    type=click.IntRange(0, 3660),
    help="How far the wider range reaches on each side of a date; by default as far as is cheap.",
)
@click.option("--ignore-column", "ignore_columns", multiple=True, metavar="NAME", help="Leave it out; repeatable.")
@click.option("--max-source-gb", type=click.FloatRange(0, min_open=True), help="In place of the flow's max_source_gb.")
@click.option("--dry-run", is_flag=True, help="List the dates and their price; read no rows.")
@json_option
@pass_project
def command(project: "Project", names: tuple[str, ...], tags: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Compare recent and sampled dates of each table with its deployed transform; with no FLOW, of all flows.

    It shows its price first, and writes nothing. If a date differs, the exit status is 1.
    """
    results = project.verify(
        project.select(names, tags),
        on_price=lambda plan: note(f"{plan.flow}: comparing {_price(project, plan)}"),
        on_result=partial(_report, project, as_json),
        **options,
    )
    if as_json:
        print_json([asdict(result) for result in results])
    if not all(result.is_sound for result in results):
        raise SystemExit(1)


def _price(project: "Project", plan: "Verification") -> str:
    least, most = cost(project, plan.least_bytes), cost(project, plan.most_bytes)
    return f"{plural(len(plan.dates), 'date')}, reading about {least}, or up to {most} if rows differ"


def _report(project: "Project", as_json: bool, result: "Verification") -> None:
    if not as_json:
        for line in (f"{result.flow}: {_headline(project, result)}", *_details(result)):
            click.echo(line)
    for message in result.errors:
        note(paragraph(f"{result.flow}: error: ", message, indent=2))


def _headline(project: "Project", result: "Verification") -> str:
    if result.status == "planned":
        return f"would compare {_price(project, result)}"
    if result.status == "skipped":
        return "skipped, as a table or view has no dates to compare; `bqtools status` says whether it is current"
    if result.status in ("failed", "unchecked"):
        return "failed" if result.status == "failed" else "no date to compare"
    return f"{result.status}; compared {plural(len(result.dates), 'date')}; billed {cost(project, result.bytes_billed)}"


def _details(result: "Verification") -> Iterator[str]:
    for verdict, meaning in _VERDICTS.items():
        if dates := [each for each in result.dates if each.verdict == verdict]:
            yield paragraph(f"  {verdict}: ", f"{date_ranges(each.date for each in dates)}. {meaning}", indent=4)
            yield from _example(dates)
    lists = {
        "dates": [each.date for each in result.dates if each.verdict is None],
        "equal": [each.date for each in result.dates if each.verdict == "equal"],
        "failed in the last run, so not compared": result.failing_dates,
        "held, so not compared": result.held_dates,
        "a run would build": result.due_dates,
    }
    yield from (paragraph(f"  {label}: ", date_ranges(days), indent=4) for label, days in lists.items() if days)
    if result.left_out:
        columns = ", ".join(f"{name} ({_LEFT_OUT[reason]})" for name, reason in result.left_out.items())
        yield paragraph("  left out: ", columns, indent=4)
    if result.margin_days is not None:
        yield f"  wider range: up to {plural(result.margin_days, 'day')} on each side"


def _example(dates: "list[VerifiedDate]") -> Iterator[str]:
    for day in [each for each in dates if each.extra_row or each.missing_row][-1:]:
        is_ranged = day.verdict == "range_dependent"
        sides = ("in the wider range", "for the day alone") if is_ranged else ("in the table", "from the transform")
        reason = f" ({day.reason})" if day.reason else ""
        columns = f"; they differ in {', '.join(day.columns)}" if day.columns else ""
        counts = f"{plural(day.extra_rows, 'row')} only {sides[0]}, {day.missing_rows:,} only {sides[1]}"
        yield f"    {day.date}{reason}: {counts}{columns}"
        rows = zip(sides, (day.extra_row, day.missing_row), strict=True)
        yield from (f"    {side}: {row}" for side, row in rows if row)
