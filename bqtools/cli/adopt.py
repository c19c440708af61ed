"""`bqtools adopt`."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import cost, date_option, json_option, note, pairs, pass_project, print_json
from bqtools.cli.findings import paragraph
from bqtools.text import date_ranges, plural

if TYPE_CHECKING:
    from bqtools.operations.adopt import Adoption, PreparedAdoption
    from bqtools.operations.run import RunResult
    from bqtools.project import Project


@click.command()
@click.argument("name", metavar="FLOW")
@click.option("--from", "table", required=True, metavar="TABLE", help="The other tool's table. It is only read.")
@click.option(
    "--column", "columns", multiple=True, metavar="NAME=SQL", callback=pairs, help="Fill a column from the old row."
)
@date_option("--start-date", "Copy nothing before this date.")
@date_option("--end-date", "Copy nothing after this date.")
@click.option("--dry-run", is_flag=True, help="Show the columns and the price, and stop.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before copying.")
@json_option
@pass_project
def command(
    project: "Project",
    name: str,
    table: str,
    columns: dict[str, str],
    start_date: date | None,
    end_date: date | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Copy another tool's table into a deployed flow's destination, by column and field name.

    Dates that the flow has built stay as they are. The next run rebuilds those that were outdated or not yet final.
    """
    flow = project.flow(name)
    prepared = project.prepare_adoption(flow, table, columns=columns, start_date=start_date, end_date=end_date)
    report: dict[str, Any] = {
        "flow": name,
        "table": str(prepared.table),
        "estimated_bytes": prepared.estimated_bytes,
        "derived": prepared.derived,
        "unfilled": prepared.fit.unfilled,
        "left_out": prepared.fit.left_out,
    }
    click.echo("\n".join(_prepared_lines(project, prepared)), err=as_json)
    if not dry_run:
        if not yes and not _confirmed():
            note("Nothing was copied. To copy without being asked, pass --yes.")
            raise SystemExit(1)
        adoption = prepared.apply(note)
        click.echo("\n".join(_result_lines(project, adoption)), err=as_json)
        [next_run] = project.run([flow], dry_run=True)
        click.echo("\n".join(_next_lines(project, next_run)), err=as_json)
        report |= {**asdict(adoption), "next_run": next_run.as_json()}
    if as_json:
        print_json(report)


def _confirmed() -> bool:
    try:
        return click.confirm("Copy?", err=True)
    except click.Abort:  # Also when there is no terminal to ask.
        return False


def _prepared_lines(project: "Project", prepared: "PreparedAdoption") -> Iterator[str]:
    reading = cost(project, prepared.estimated_bytes)
    yield f"Copying {prepared.table} to {prepared.flow.destination} reads about {reading}."
    for label, names in (
        ("worked out from other columns", prepared.derived),
        ("NULL, as the old table lacks them", prepared.fit.unfilled),
        ("not copied, as the destination lacks them", prepared.fit.left_out),
    ):
        if names:
            yield f"  {label}: {', '.join(names)}"
    if not prepared.knows_times:
        yield "  It is not partitioned like the destination, so every date that the source still has will be rebuilt."


def _result_lines(project: "Project", adoption: "Adoption") -> Iterator[str]:
    copied = [day for day in adoption.days if day.is_copied]
    kept = [day for day in adoption.days if not day.is_copied]
    rows = plural(sum(day.new_rows for day in copied), "row")
    yield f"Copied {plural(len(copied), 'date')}, {rows}; billed {cost(project, adoption.bytes_billed)}."
    if copied:
        yield f"  each with as many rows as the old table: {date_ranges(day.day for day in copied)}"
    if kept:
        yield f"  kept, as the destination had them: {date_ranges(day.day for day in kept)}"
    for day in kept:
        if day.old_rows != day.new_rows:
            yield f"    {day.day} has {plural(day.new_rows, 'row')}, and {day.old_rows:,} in the old table"


def _next_lines(project: "Project", preview: "RunResult") -> Iterator[str]:
    if preview.status == "planned":
        reading = f", reading about {cost(project, preview.estimated_bytes or 0)}: {date_ranges(preview.dates)}"
        yield f"The next run builds {plural(len(preview.dates), 'date')}{reading if preview.dates else '.'}"
    yield from (f"The next run would fail: {error}" for error in preview.errors)
    for finding in preview.findings:
        if finding.is_warning and finding.code != "first_loss":
            yield paragraph("", finding.message, finding.remedies, indent=2)
