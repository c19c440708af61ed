"""`bqtools run`."""

from functools import partial
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import cost, flow_selection, json_option, json_or_text, note, pairs, pass_project, print_json
from bqtools.text import date_ranges, plural

if TYPE_CHECKING:
    from bqtools.operations.run import RunResult
    from bqtools.project import Project


@click.command()
@flow_selection
@click.option(
    "--mode",
    type=click.Choice(["incremental", "full", "date_range"], case_sensitive=False),
    help="By default the flow's own, or date_range if you give a date.",
)
@click.option("--start-date", metavar="DATE", help="The first date to replace; by default the source's first.")
@click.option("--end-date", metavar="DATE", help="The last date to replace; by default the source's last.")
@click.option("--dry-run", is_flag=True, help="List the dates and their price; write nothing.")
@click.option("--rebuild", is_flag=True, help="Build the dates that wait for a decision from what the source has now.")
@click.option("--keep-history", is_flag=True, help="Keep the dates that wait for a decision as they are.")
@click.option(
    "--option", "-o", "written", multiple=True, metavar="KEY=VALUE", callback=pairs, help="Set an execution option."
)
@json_option
@pass_project
def command(
    project: "Project",
    names: tuple[str, ...],
    tags: tuple[str, ...],
    mode: str | None,
    start_date: str | None,
    end_date: str | None,
    dry_run: bool,
    rebuild: bool,
    keep_history: bool,
    written: dict[str, str],
    as_json: bool,
) -> None:
    """Run flows now, upstream first; with no FLOW, all of them.

    A flow with `files` ingests them first. If a flow fails the rest still run, and the exit status is 1.
    Ctrl-C cancels the job.
    """
    from bqtools.operations.run import checked_options

    if rebuild and keep_history:
        raise click.UsageError("--rebuild and --keep-history exclude each other: choose one.")
    flags = {
        "execution_mode": mode,
        "start_date": start_date,
        "end_date": end_date,
        "dry_run": dry_run or None,
        "decision": "rebuild" if rebuild else "keep_history" if keep_history else None,
    }
    options = {key: json_or_text(text) for key, text in written.items()}
    options |= {key: value for key, value in flags.items() if value is not None}
    flows = project.select(names, tags)
    # Checked here too, or `-o flows=1` would be taken for a parameter of `run`.
    options = checked_options(options)
    results = project.run(flows, on_progress=note, on_result=partial(_report, project, as_json), **options)
    if as_json:
        print_json([result.as_json() for result in results])
    elif len(results) > 1:
        click.echo(_total(project, results))
    if waiting := [result.flow for result in results if result.awaits_upstream]:
        note(f"Not counted: the further dates that {', '.join(waiting)} will build once the flows upstream have run.")
    if any(result.errors for result in results):
        raise SystemExit(1)


def _report(project: "Project", as_json: bool, result: "RunResult") -> None:
    if not as_json:
        for line in _lines(project, result):
            click.echo(line)
    for kind, messages in (("warning", result.warnings), ("error", result.errors)):
        for message in messages:
            note(f"{result.flow}: {kind}: {message}")


def _lines(project: "Project", result: "RunResult") -> list[str]:
    lines = [f"{result.flow}: {result.files.summary()}"] if result.files else []
    dates = plural(len(result.dates), "date")
    if result.status == "planned":
        reading = f", reading about {cost(project, result.estimated_bytes or 0)}" if result.dates else ""
        lines.append(f"{result.flow}: would build {dates}{reading}")
        lines += [f"  {day}  {result.reasons[day]}" for day in result.dates]
    else:
        built = f"built {dates}, {plural(result.rows_written, 'row')}"
        outcome = {
            "idle": "nothing to do",
            "skipped": "skipped, as another run holds the lock",
            "failed": f"FAILED, but {built}" if result.dates else "FAILED",
        }.get(result.status, built)
        lines.append(f"{result.flow}: {outcome}; billed {cost(project, result.bytes_billed)}; {result.seconds:.1f} s")
        for reason in dict.fromkeys(map(result.reasons.get, result.dates)):
            lines.append(f"  {reason}: {date_ranges(day for day, why in result.reasons.items() if why == reason)}")
    if result.held_dates:
        lines.append(f"  held, as their source is gone: {date_ranges(result.held_dates)}")
    lines += [f"  {each.message}" for each in result.findings if each.code in ("pending", "deleted_rows")]
    return lines


def _total(project: "Project", results: list["RunResult"]) -> str:
    flows, failed = plural(len(results), "flow"), sum(bool(result.errors) for result in results)
    if any(result.status == "planned" for result in results):
        return f"{flows} would read about {cost(project, sum(result.estimated_bytes or 0 for result in results))}"
    billed, seconds = sum(result.bytes_billed for result in results), sum(result.seconds for result in results)
    return f"{flows}, {failed} with errors; billed {cost(project, billed)}; {seconds:.1f} s"
