"""`bqtools trace`: what each action of a flow does to a few events."""

import json
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import date_option, json_option, note, pass_project, print_json
from bqtools.text import plural, size

if TYPE_CHECKING:
    from bqtools.files.actions.trace import Trace
    from bqtools.project import Project

_WIDTH = 300


@click.command()
@click.argument("name", metavar="FLOW")
@date_option("--start-date", "The first file date; by default the last.")
@date_option("--end-date", "The last file date; by default the newest.")
@click.option("--prefix", help="Only the files whose names start with this.")
@click.option("--limit", "-n", default=3, show_default=True, help="How many events to show after each action.")
@json_option
@pass_project
def command(
    project: "Project",
    name: str,
    start_date: date | None,
    end_date: date | None,
    prefix: str | None,
    limit: int,
    as_json: bool,
) -> None:
    """Show a few landed events after each action, with counts in and out. Nothing is written.

    The actions come from the project file, so an edit needs no deploy. Exits with 1 if any event would fail.
    """
    result = project.trace(project.flow(name), start_date=start_date, end_date=end_date, prefix=prefix, limit=limit)
    if as_json:
        print_json(asdict(result))
    else:
        _print(result)
    note(f"Traced the files of {result.start_date} to {result.end_date}; billed {size(result.bytes_billed)}.")
    if any(step.failures for step in result.steps):
        raise SystemExit(1)


def _print(result: "Trace") -> None:
    for step in result.steps:
        failed = sum(failure.events for failure in step.failures)
        counts = f"{step.events_in:,} in, {step.events_out:,} out" + (f", {failed:,} failed" if failed else "")
        click.secho(f"{step.title}: {counts}", bold=True)
        for failure in step.failures:
            value = "" if failure.sample_value is None else f", value {_json(failure.sample_value)}"
            sample = f"{_json(failure.sample_file)} at position {failure.sample_position}{value}"
            click.secho(f"  {failure.message} ({plural(failure.events, 'event')}, first in {sample})", fg="red")
        for event in step.samples:
            line = _json({name: event[name] for name in step.changed or ["@object_name", "@position"]})
            click.echo(f"  {line[:_WIDTH]}{'...' if len(line) > _WIDTH else ''}")
    click.secho(f"result: {plural(result.steps[-1].events_out, 'row')}", bold=True)
    for row in result.rows:
        click.echo(f"  {_json(row)}")


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
