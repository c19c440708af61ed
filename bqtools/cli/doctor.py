"""`bqtools doctor`."""

from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.text import plural

if TYPE_CHECKING:
    from bqtools.project import Project

_COLOURS = {"ok": "green", "skipped": None, "warning": "yellow", "error": "red"}


@click.command()
@flow_selection
@json_option
@pass_project
def command(project: "Project", names: tuple[str, ...], tags: tuple[str, ...], as_json: bool) -> None:
    """Find what would stop a flow from working, lose its rows or make it dear.

    It writes nothing, and exits with 1 if it finds an error. Use --impersonate to see what the runner sees.
    """
    diagnoses = project.doctor(project.select(names, tags))
    levels = [diagnosis.level for diagnosis in diagnoses]
    if as_json:
        print_json([asdict(diagnosis) for diagnosis in diagnoses])
    else:
        for subject, group in groupby(diagnoses, key=lambda diagnosis: diagnosis.subject):
            found = list(group)
            rows = [(f.level, f"{f.check}: {f.message}") for f in found if f.level != "ok"]
            passed = [f.check for f in found if f.level == "ok"]
            click.secho(subject, bold=True)
            for level, text in [("ok", ", ".join(passed)), *rows] if passed else rows:
                click.echo(f"  {click.style(f'{level:<8}', fg=_COLOURS[level])} {text}")
        click.echo(f"{plural(levels.count('error'), 'error')}, {plural(levels.count('warning'), 'warning')}")
    if "error" in levels:
        raise SystemExit(1)
