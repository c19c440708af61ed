"""`bqtools ingest`."""

from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import flow_selection, json_option, note, pass_project, print_json
from bqtools.errors import BqtoolsError, ConfigError

if TYPE_CHECKING:
    from bqtools.project import Project


@click.command()
@flow_selection
@click.option("--replay", metavar="DATE|PREFIX", help="Also land again the files of a date, or with this prefix.")
@click.option("--dry-run", is_flag=True, help="Count the files that would land; download and write nothing.")
@json_option
@pass_project
def command(
    project: "Project", names: tuple[str, ...], tags: tuple[str, ...], replay: str | None, dry_run: bool, as_json: bool
) -> None:
    """Land new and changed files in their raw tables.

    A broken file lands nothing and is tried again next time. The others land, and the exit status is 1.
    """
    from bqtools.files.ingest import ingest
    from bqtools.files.stores import StoreError

    flows = [(flow, flow.files) for flow in project.select(names, tags) if flow.files]
    if not flows:
        raise ConfigError("No selected flow has `files`: add that key to a flow, or name one that has it.")
    if replay and len(flows) > 1:
        raise ConfigError(f"--replay needs one flow: name one of {', '.join(flow.name for flow, _ in flows)}.")
    results: list[dict[str, Any]] = []
    for flow, files in flows:
        try:
            report = ingest(project.client(flow.region), files, flow.destination, project.folder, replay, dry_run)
        except StoreError as error:
            note(f"{flow.name}: {error}")
            results.append({"flow": flow.name, "error": str(error)})
            continue
        for broken in report.broken:
            note(f"{flow.name}: {broken}")
        results.append({"flow": flow.name, **report.as_json()})
        if not as_json:
            click.echo(f"{flow.name}: {report.summary()}")
    if as_json:
        print_json(results)
    if any(result.get("error") or result.get("broken") for result in results):
        raise BqtoolsError("Some files did not land. Correct or exclude them; the next ingest tries them again.")
