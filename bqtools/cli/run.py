"""`bqtools run`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import (
    cost,
    decision_options,
    flow_selection,
    json_option,
    json_or_text,
    note,
    pairs,
    pass_project,
    print_json,
)
from bqtools.cli.findings import paragraph, ranges_by_reason
from bqtools.text import plural

if TYPE_CHECKING:
    from bqtools.operations.run import RunResult
    from bqtools.project import Project

# The findings of a table that is behind its inputs.
_WAITS = ("held", "in_doubt", "pending", "source_shrank")


@click.command()
@flow_selection
@click.option(
    "--mode",
    type=click.Choice(["incremental", "full", "date_range"], case_sensitive=False),
    help="By default the flow's own, or date_range if you give a date. full also refreshes a table.",
)
@click.option(
    "--start-date",
    metavar="DATE",
    help="The first date to replace, such as 2026-01-31, yesterday or -7d; by default the source's first.",
)
@click.option("--end-date", metavar="DATE", help="The last date to replace; by default the source's last.")
@click.option("--dry-run", is_flag=True, help="List the work and its price; write nothing.")
@decision_options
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
    decision: str | None,
    written: dict[str, str],
    as_json: bool,
) -> None:
    """Run flows now, upstream first; with no FLOW, all of them.

    A flow with `files` ingests them first. If a flow fails the rest still run, and the exit status is 1.
    Ctrl-C cancels the job.
    """
    from bqtools.operations.run_options import checked_options

    flags = {
        "execution_mode": mode,
        "start_date": start_date,
        "end_date": end_date,
        "dry_run": dry_run or None,
        "decision": decision,
    }
    options = {key: json_or_text(text) for key, text in written.items()}
    options |= {key: value for key, value in flags.items() if value is not None}
    flows = project.select(names, tags)
    # Checked here too, or `-o flows=1` would be taken for a parameter of `run`.
    options = checked_options(options)
    report = partial(_report, project, as_json, options.get("execution_mode", "incremental") != "incremental")
    results = project.run(flows, on_progress=note, on_result=report, **options)
    if as_json:
        print_json([result.as_json() for result in results])
    elif len(results) > 1:
        click.echo(_total(project, results))
    elif not results and flows:
        note("Nothing to run: a view without assertions needs only `bqtools deploy`.")
    if waiting := [result.flow for result in results if result.awaits_upstream]:
        note(f"Not counted: the further dates that {', '.join(waiting)} will build once the flows upstream have run.")
    if any(result.errors for result in results):
        raise SystemExit(1)


def _report(project: "Project", as_json: bool, names_dates: bool, result: "RunResult") -> None:
    if not as_json:
        for line in (*_lines(project, result), *_notes(result, names_dates)):
            click.echo(line)
    for kind, messages in (("warning", result.warnings), ("error", result.errors)):
        for message in messages:
            # For the caller, a finding's message may go on with a row.
            remedies = next((each.remedies for each in result.findings if message.startswith(each.message)), ())
            note(paragraph(f"{result.flow}: {kind}: ", message, remedies, indent=2))


def _notes(result: "RunResult", names_dates: bool) -> Iterator[str]:
    """Held dates are routine, and so are mentioned only if the user asked for them."""
    for finding in result.findings:
        if finding.level == "note" and finding.code != "locked" and (names_dates or finding.code != "held"):
            yield paragraph("  ", finding.message, finding.remedies, indent=4)


def _lines(project: "Project", result: "RunResult") -> list[str]:
    lines = [f"{result.flow}: {result.files.summary()}"] if result.files else []
    planned, built = _work(result)
    if result.status == "planned":
        reading = f", reading about {cost(project, result.estimated_bytes or 0)}" if result.has_work else ""
        lines.append(f"{result.flow}: {planned}{reading}")
    elif result.status == "unknown":
        lines.append(f"{result.flow}: outcome unknown, as the job may still be running")
    else:
        is_waiting = result.kind == "table" and any(finding.code in _WAITS for finding in result.findings)
        outcome = {
            "idle": "not refreshed" if is_waiting else "nothing to do",
            "skipped": "skipped, as another run holds the lock",
            "failed": f"FAILED, but {built}" if result.dates else "FAILED",
        }.get(result.status, built)
        lines.append(f"{result.flow}: {outcome}; billed {cost(project, result.bytes_billed)}; {result.seconds:.1f} s")
    return lines + [paragraph(f"  {reason}: ", dates) for reason, dates in ranges_by_reason(result.reasons).items()]


def _work(result: "RunResult") -> tuple[str, str]:
    """In the words of a dry run, and of a real one."""
    rows = plural(result.rows_written, "row")
    if result.kind == "incremental":
        dates = plural(len(result.dates), "date")
        return f"would build {dates}", f"built {dates}, {rows}"
    if result.kind == "view":
        planned, done = "would be checked", f"checked ({result.reason})"
    else:
        planned, done = "would be refreshed", f"refreshed ({result.reason}), {rows} written"
    return f"{planned} ({result.reason})" if result.reason else planned.replace("would", "would not"), done


def _total(project: "Project", results: list["RunResult"]) -> str:
    flows, failed = plural(len(results), "flow"), sum(bool(result.errors) for result in results)
    if any(result.status == "planned" for result in results):
        return f"{flows} would read about {cost(project, sum(result.estimated_bytes or 0 for result in results))}"
    billed, seconds = sum(result.bytes_billed for result in results), sum(result.seconds for result in results)
    return f"{flows}, {failed} with errors; billed {cost(project, billed)}; {seconds:.1f} s"
