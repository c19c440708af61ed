"""`bqtools doctor`."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.cli.doctor_live import live_options, show_probes
from bqtools.cli.findings import paragraph
from bqtools.text import first_few, plural, printable

if TYPE_CHECKING:
    from bqtools.operations.doctor import Diagnosis
    from bqtools.project import Project

_COLOURS = {"ok": "green", "skipped": None, "note": None, "warning": "yellow", "error": "red"}
_MOST_IN_FULL = 10


@click.command()
@flow_selection
@json_option
@live_options
@pass_project
def command(
    project: "Project",
    names: tuple[str, ...],
    tags: tuple[str, ...],
    as_json: bool,
    live: bool,
    live_regions: tuple[str, ...],
) -> None:
    """Find what would stop a flow from working, lose its rows or make it dear.

    It writes nothing, and exits with 1 if it finds an error. Use --impersonate to see what the runner sees.

    With --live it instead tries what bqtools assumes of BigQuery, in a scratch dataset that it removes, for under one
    cent a region. That needs no project file and no deploy. Its arguments name probes; by default it tries all.
    """
    if live:
        show_probes(project, names, live_regions, as_json)
        return
    diagnoses = project.doctor(project.select(names, tags))
    levels = [diagnosis.level for diagnosis in diagnoses]
    if as_json:
        print_json([asdict(diagnosis) for diagnosis in diagnoses])
    else:
        click.echo("\n".join(_lines(diagnoses)))
        click.echo(f"{plural(levels.count('error'), 'error')}, {plural(levels.count('warning'), 'warning')}")
    if "error" in levels:
        raise SystemExit(1)


def _lines(diagnoses: list["Diagnosis"]) -> Iterator[str]:
    """Among many flows, those of which there is nothing to say share a line."""
    subjects = [(subject, list(group)) for subject, group in groupby(diagnoses, key=lambda each: each.subject)]
    sound = [subject for subject, found in subjects[1:] if all(each.level == "ok" for each in found)]
    folded = set(sound) if len(sound) > _MOST_IN_FULL else set()
    for subject, found in subjects:
        if subject in folded:
            continue
        yield click.style(subject, bold=True)
        if passed := [each.check for each in found if each.level == "ok"]:
            yield paragraph(_label("ok"), ", ".join(passed))
        for each in (each for each in found if each.level != "ok"):
            remedies = each.finding.remedies if each.finding else ()
            yield paragraph(_label(each.level), printable(f"{each.check}: {each.message}"), remedies)
    if folded:
        yield click.style(plural(len(sound), "flow"), bold=True)
        yield paragraph(_label("ok"), f"every check: {first_few(sound, _MOST_IN_FULL)}")


def _label(level: str) -> str:
    return f"  {click.style(f'{level:<8}', fg=_COLOURS[level])} "
