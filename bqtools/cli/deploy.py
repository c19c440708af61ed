"""`bqtools deploy`."""

import sys
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import decision_options, flow_selection, json_option, note, pass_project_or_library, print_json
from bqtools.cli.report import line_for, show_changes, tally

if TYPE_CHECKING:
    from bqtools.deploy.rebuilds import Decision
    from bqtools.project import Project


@click.command()
@flow_selection
@click.option("--pause", is_flag=True, help="Pause the schedules until the next deploy.")
@click.option("--prune", is_flag=True, help="Remove the routines and state of removed flows. Their tables stay.")
@click.option("--verbose", "-v", is_flag=True, help="Name each change on stderr as it is made.")
@decision_options
@json_option
@pass_project_or_library
def command(
    project: "Project",
    names: tuple[str, ...],
    tags: tuple[str, ...],
    pause: bool,
    prune: bool,
    decision: "Decision | None",
    verbose: bool,
    as_json: bool,
) -> None:
    """Create or update the library, transforms, empty tables, views and schedules. Writes only what differs."""
    plan = project.plan(project.select(names, tags), check_unchanged=False, pause=pause, decision=decision, prune=prune)
    hidden = verbose or bool(plan.problems) or not plan.changes or not sys.stderr.isatty()
    with click.progressbar(length=len(plan.changes), label="Deploying", file=sys.stderr, hidden=hidden) as bar:
        plan.apply(lambda change: note(line_for(change)) if verbose else bar.update(1))
    if as_json:
        print_json(plan.as_json())
    else:
        show_changes(plan, diffs=False)
        click.echo(tally(plan, ("created", "updated", "deleted")))
