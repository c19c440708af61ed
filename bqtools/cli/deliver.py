"""`bqtools deliver`."""

from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, note, pass_project, print_json
from bqtools.errors import BqtoolsError

if TYPE_CHECKING:
    from bqtools.operations.deliver import DeliveryResult
    from bqtools.project import Project


@click.command()
@flow_selection
@click.option("--all", "resend", is_flag=True, help="Send every date, changed or not.")
@click.option("--dry-run", is_flag=True, help="Show the dates that are due; send and record nothing.")
@json_option
@pass_project
def command(
    project: "Project", names: tuple[str, ...], tags: tuple[str, ...], resend: bool, dry_run: bool, as_json: bool
) -> None:
    """Send the dates that changed since the last delivery to each output; of a table, all rows if any did."""

    def show(result: "DeliveryResult") -> None:
        subject = f"{result.flow} to {result.report.output}"
        for error in result.errors:
            note(f"{subject}: {error}")
        if not as_json:
            click.echo(f"{subject}: {result.report.summary()}")

    results = project.deliver(project.select(names, tags), resend=resend, dry_run=dry_run, on_result=show)
    if not results:
        note("Nothing to deliver: no selected flow has such an output in this target.")
    if as_json:
        print_json([result.as_json() for result in results])
    if any(result.errors for result in results):
        raise BqtoolsError("Some dates were not delivered. The next delivery tries them again.")
