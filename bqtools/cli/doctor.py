"""`bqtools doctor`."""

from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.cli.findings import paragraph
from bqtools.text import plural

if TYPE_CHECKING:
    from bqtools.project import Project

_COLOURS = {"ok": "green", "skipped": None, "note": None, "warning": "yellow", "error": "red"}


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
            click.secho(subject, bold=True)
            if passed := [each.check for each in found if each.level == "ok"]:
                click.echo(paragraph(_label("ok"), ", ".join(passed)))
            for each in (each for each in found if each.level != "ok"):
                remedies = each.finding.remedies if each.finding else ()
                click.echo(paragraph(_label(each.level), f"{each.check}: {each.message}", remedies))
        click.echo(f"{plural(levels.count('error'), 'error')}, {plural(levels.count('warning'), 'warning')}")
    if "error" in levels:
        raise SystemExit(1)


def _label(level: str) -> str:
    return f"  {click.style(f'{level:<8}', fg=_COLOURS[level])} "
