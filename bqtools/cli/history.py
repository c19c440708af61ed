"""`bqtools history`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import cost, flow_selection, json_option, pass_project, print_json
from bqtools.cli.findings import line_width, paragraph
from bqtools.cli.terminal import draws_lines
from bqtools.text import first_few, minute, plural, price, printable, range_text, size

if TYPE_CHECKING:
    from bqtools.operations.history import FlowHistory, PastRun
    from bqtools.project import Project

_COLOURS = {"ok": "green", "failed": "red", "skipped": "yellow"}
_MARGIN = " " * 4
_RUNS_OF_ONE, _RUNS_OF_SEVERAL, _MOST_FLOWS = 20, 5, 10
_MOST_RANGES, _MOST_WARNINGS = 6, 3
_MOST_BARS, _LONGEST_BAR = 20, 40
_EIGHTHS = " ▏▎▍▌▋▊▉"


@click.command()
@flow_selection
@click.option("--days", type=click.IntRange(1), default=30, show_default=True, help="How far back to look.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    help=f"The most entries to list for each flow. By default {_RUNS_OF_ONE} for one flow, {_RUNS_OF_SEVERAL} for "
    f"several, and 1 for more than {_MOST_FLOWS}. The costs and the JSON cover all.",
)
@json_option
@pass_project
def command(
    project: "Project", names: tuple[str, ...], tags: tuple[str, ...], days: int, limit: int | None, as_json: bool
) -> None:
    """Show each flow's runs, with their dates, errors, jobs and cost, and then the cost by flow. Times are UTC."""
    histories = project.history(project.select(names, tags), days=days)
    if as_json:
        print_json([history.as_json() for history in histories])
        return
    ran = [history for history in histories if history.runs]
    if limit is None:
        limit = _RUNS_OF_ONE if len(ran) == 1 else _RUNS_OF_SEVERAL if len(ran) <= _MOST_FLOWS else 1
    blocks = ["\n".join(_flow_lines(project, history, limit)) for history in ran if limit]
    if others := [history.flow for history in histories if not history.runs]:
        blocks.append(paragraph("", f"No runs in the last {plural(days, 'day')}: {first_few(others, _MOST_FLOWS)}."))
    if ran:
        blocks.append("\n".join(_cost_lines(project, ran, days)))
    click.echo("\n\n".join(blocks) or "The project has no flows.")


def _flow_lines(project: "Project", history: "FlowHistory", limit: int) -> Iterator[str]:
    failed = f", {history.failure_count:,} failed" if history.failure_count else ""
    yield f"{click.style(history.flow, bold=True)}: {plural(history.run_count, 'run')}{failed}"
    for run in history.runs[:limit]:
        status = click.style(f"{run.status:<7}", fg=_COLOURS.get(run.status))
        summary = f"{_summary(history, run)}; billed {cost(project, run.bytes_billed)}"
        yield f"  {minute(run.started_at)}  {status}  {summary}"
        yield from _details(run)
    if earlier := sum(run.count for run in history.runs[limit:]):
        yield f"  and {plural(earlier, 'earlier run')}, which --limit shows"


def _summary(history: "FlowHistory", run: "PastRun") -> str:
    if run.count > 1:
        return f"{run.count:,} runs since {minute(run.first_started_at)}"
    parts = [] if run.execution_mode in (None, "incremental") else [str(run.execution_mode)]
    if dates := sum(work.date_count for work in run.work):
        parts.append(plural(dates, "date"))
    elif run.work:
        parts.append(f"{'checked' if history.kind == 'view' else 'refreshed'} ({run.work[0].reason})")
    if run.work and history.kind != "view":
        parts.append(plural(run.rows_written, "row"))
    return ", ".join([*parts, f"{(run.finished_at - run.started_at).total_seconds():.1f} s"])


def _details(run: "PastRun") -> Iterator[str]:
    for work in run.work:
        if work.ranges:
            ranges = [range_text(*each) for each in work.ranges]
            yield paragraph(f"{_MARGIN}{work.reason}: ", first_few(ranges, _MOST_RANGES))
    for warning in run.warnings[:_MOST_WARNINGS]:
        yield paragraph(f"{_MARGIN}warning: ", printable(warning))
    if len(run.warnings) > _MOST_WARNINGS:
        yield f"{_MARGIN}and {plural(len(run.warnings) - _MOST_WARNINGS, 'more warning')}, which --json lists"
    if run.error:
        yield paragraph(f"{_MARGIN}error: ", printable(run.error))
    if run.job_url and (run.work or run.error):
        yield f"{_MARGIN}job: {run.job_url}"


def _cost_lines(project: "Project", histories: list["FlowHistory"], days: int) -> Iterator[str]:
    """Dearest first. The cheapest of many flows share one line."""
    costs = sorted(((history.flow, history.bytes_billed) for history in histories), key=lambda pair: -pair[1])
    total = sum(count for _, count in costs)
    if len(costs) > _MOST_BARS:
        rest = costs[_MOST_BARS - 1 :]
        costs = [*costs[: _MOST_BARS - 1], (f"{len(rest):,} other flows", sum(count for _, count in rest))]
    yield click.style(f"Billed in the last {plural(days, 'day')}: {cost(project, total)}", bold=True)
    cells = [(name, size(count), price(project.price(count))) for name, count in costs]
    name_width, size_width, price_width = (max(map(len, column)) for column in zip(*cells, strict=True))
    largest = max(count for _, count in costs) or 1
    for (name, billed, dollars), (_, count) in zip(cells, costs, strict=True):
        label = f"  {name:<{name_width}}  {billed:>{size_width}}  {dollars:>{price_width}}  "
        room = max(min(line_width() - len(label), _LONGEST_BAR), 1)
        yield (label + _bar(count / largest * room)).rstrip()


def _bar(columns: float) -> str:
    """Whatever cost anything gets a mark."""
    if not columns:
        return ""
    if not draws_lines():
        return "#" * max(round(columns), 1)
    whole, eighths = divmod(max(round(columns * 8), 1), 8)
    return click.style("█" * whole + _EIGHTHS[eighths].strip(), fg="cyan")
