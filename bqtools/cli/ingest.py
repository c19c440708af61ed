"""`bqtools ingest`."""

from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, json_option, note, pass_project, print_json
from bqtools.errors import BqtoolsError

if TYPE_CHECKING:
    from bqtools.operations.ingest import IngestResult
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

    def show(result: "IngestResult") -> None:
        for error in result.errors:
            note(f"{result.flow}: {error}")
        if result.report and not as_json:
            click.echo(f"{result.flow}: {result.report.summary()}")

    results = project.ingest(project.select(names, tags), replay=replay, dry_run=dry_run, on_result=show)
    if as_json:
        print_json([result.as_json() for result in results])
    if any(result.errors for result in results):
        raise BqtoolsError("Some files did not land. Correct or exclude them; the next ingest tries them again.")
