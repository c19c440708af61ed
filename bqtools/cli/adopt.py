"""`bqtools adopt`."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import json_option, note, pairs, pass_project, print_json
from bqtools.cli.run import cost
from bqtools.text import date_ranges, plural

if TYPE_CHECKING:
    from bqtools.operations.adopt import Adoption, AdoptionPlan
    from bqtools.operations.run import RunResult
    from bqtools.project import Project

_DATE = click.DateTime(["%Y-%m-%d", "%Y%m%d"])


@click.command()
@click.argument("name", metavar="FLOW")
@click.option("--from", "table", required=True, metavar="TABLE", help="The other tool's table. It is only read.")
@click.option(
    "--column", "columns", multiple=True, metavar="NAME=SQL", callback=pairs, help="Fill a column from the old row."
)
@click.option("--start-date", type=_DATE, metavar="DATE", help="Copy nothing before this date.")
@click.option("--end-date", type=_DATE, metavar="DATE", help="Copy nothing after this date.")
@click.option("--dry-run", is_flag=True, help="Show the columns and the price, and stop.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before copying.")
@json_option
@pass_project
def command(
    project: "Project",
    name: str,
    table: str,
    columns: dict[str, str],
    start_date: datetime | None,
    end_date: datetime | None,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Copy another tool's table into a deployed flow's destination, by column and field name.

    Dates that the flow has built stay as they are. The next run rebuilds those that were stale or not yet final.
    """
    from bqtools.operations.adopt import adopt, plan_adoption
    from bqtools.operations.run import run_flows

    first, last = (moment.date() if moment else None for moment in (start_date, end_date))
    plan = plan_adoption(project, project.flow(name), table, columns=columns, start_date=first, end_date=last)
    report: dict[str, Any] = {
        "flow": name,
        "table": str(plan.table),
        "estimated_bytes": plan.estimated_bytes,
        "derived": plan.derived,
        "unfilled": plan.fit.unfilled,
        "left_out": plan.fit.left_out,
    }
    click.echo("\n".join(_plan_lines(project, plan)), err=as_json)
    if not dry_run:
        if not yes and not _confirmed():
            note("Nothing was copied. To copy without being asked, pass --yes.")
            raise SystemExit(1)
        adoption = adopt(project, plan, note)
        click.echo("\n".join(_result_lines(project, adoption)), err=as_json)
        [next_run] = run_flows(project, [plan.flow], dry_run=True)
        click.echo("\n".join(_next_lines(project, next_run)), err=as_json)
        report |= {**asdict(adoption), "next_run": next_run.as_json()}
    if as_json:
        print_json(report)


def _confirmed() -> bool:
    try:
        return click.confirm("Copy?", err=True)
    except click.Abort:  # Also when there is no terminal to ask.
        return False


def _plan_lines(project: "Project", plan: "AdoptionPlan") -> Iterator[str]:
    yield f"Copying {plan.table} to {plan.flow.destination} reads about {cost(project, plan.estimated_bytes)}."
    for label, names in (
        ("worked out from other columns", plan.derived),
        ("NULL, as the old table lacks them", plan.fit.unfilled),
        ("not copied, as the destination lacks them", plan.fit.left_out),
    ):
        if names:
            yield f"  {label}: {', '.join(names)}"
    if not plan.knows_times:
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


def _next_lines(project: "Project", plan: "RunResult") -> Iterator[str]:
    if plan.status == "planned":
        reading = f", reading about {cost(project, plan.estimated_bytes or 0)}: {date_ranges(plan.dates)}"
        yield f"The next run builds {plural(len(plan.dates), 'date')}{reading if plan.dates else '.'}"
    yield from (f"The next run would fail: {error}" for error in plan.errors)
