"""`bqtools plan`."""

from typing import TYPE_CHECKING

import click

from bqtools.cli.common import decision_options, flow_selection, json_option, pass_project_or_library, print_json
from bqtools.cli.report import show_changes, tally
from bqtools.errors import BqtoolsError

if TYPE_CHECKING:
    from bqtools.deploy.rebuilds import Decision
    from bqtools.project import Project


@click.command()
@flow_selection
@click.option("--prune", is_flag=True, help="Show what `deploy --prune` would remove.")
@decision_options
@json_option
@pass_project_or_library
def command(
    project: "Project",
    names: tuple[str, ...],
    tags: tuple[str, ...],
    prune: bool,
    decision: "Decision | None",
    as_json: bool,
) -> None:
    """Show what a deploy would change, and check each transform against BigQuery. Writes nothing.

    Exits with 1 if a deploy would be refused.
    """
    plan = project.plan(project.select(names, tags), decision=decision, prune=prune)
    if as_json:
        print_json(plan.as_json())
    else:
        show_changes(plan, diffs=True)
    if plan.problems:
        raise BqtoolsError("\n".join(plan.problems))
    if not as_json:
        click.echo(tally(plan, ("to create", "to update", "to delete")))
