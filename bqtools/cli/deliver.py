"""`bqtools deliver`."""

from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import flow_selection, json_option, note, pass_project, print_json
from bqtools.errors import BqtoolsError

if TYPE_CHECKING:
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
    """Send the dates that changed since the last delivery to each output."""
    from bqtools.outputs.delivery import deliver

    outputs = [(flow, out) for flow in project.select(names, tags) for out in flow.outputs if out.method == "deliver"]
    if not outputs:
        note("Nothing to deliver: no selected flow has such an output in this target.")
    results: list[dict[str, Any]] = []
    for flow, output in outputs:
        client = project.client(flow.region)
        report = deliver(client, output, flow.library, flow.destination, project.folder, resend, dry_run)
        for error in report.errors:
            note(f"{flow.name} to {report.output}: {error}")
        results.append({"flow": flow.name, **report.as_json()})
        if not as_json:
            click.echo(f"{flow.name} to {report.output}: {report.summary()}")
    if as_json:
        print_json(results)
    if any(result["errors"] for result in results):
        raise BqtoolsError("Some dates were not delivered. The next delivery tries them again.")
