"""`bqtools init`."""

import re
import shlex
from pathlib import Path

import click

from bqtools.cli.common import note

_NEXT = """
Run its test: {0}bqtools test
Try it on the embedded engine, which `bqtools local serve --port 9050` starts in another terminal:
  export BIGQUERY_EMULATOR_HOST=http://127.0.0.1:9050
  {0}bqtools deploy && bqtools run && bqtools status
For BigQuery itself, leave that variable unset and put your own `project` in bqtools.yaml."""


@click.command()
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--project", metavar="ID", help="The starter's Google Cloud project; by default my-project.")
@click.option("--region", metavar="NAME", help="The starter's region; by default eu.")
@click.option("--ga4", metavar="PROJECT.DATASET", help="Add flows for this GA4 export, in place of the starter.")
@click.option("--time-zone", metavar="NAME", help="With --ga4: the property's reporting time zone.")
@click.option("--schema", is_flag=True, help="Only write bqtools.schema.json, for editors.")
def command(
    folder: Path, project: str | None, region: str | None, ga4: str | None, time_zone: str | None, schema: bool
) -> None:
    """Write a starter project into FOLDER, by default the current one."""
    from bqtools.starter import write_schema, write_starter

    if (ga4 and (project or region or schema)) or (time_zone and not ga4):
        raise click.UsageError("--ga4 takes its project and region from the export, and goes only with --time-zone.")
    if schema:
        click.echo(write_schema(folder))
    elif ga4:
        names = _add_ga4(folder, ga4, time_zone)
        write_schema(folder)
        note(f"Added {', '.join(names)} to {folder / 'bqtools.yaml'}. `bqtools plan` prices their first run.")
        note(f"`bqtools test` runs the example in {folder / 'tests'}.")
    else:
        for path in write_starter(folder, project or "my-project", region or "eu"):
            click.echo(path)
        note(_NEXT.format("" if folder == Path() else f"cd {shlex.quote(str(folder))} && "))


def _add_ga4(folder: Path, dataset: str, time_zone: str | None) -> list[str]:
    from bqtools.cloud.client import Connection
    from bqtools.config.document import FILE_NAME
    from bqtools.starter.ga4 import add_ga4_flows, inspect_export, write_ga4_test

    project = re.sub(r"[.:][^.:]*$", "", dataset.strip("`"))
    export = inspect_export(Connection(project).bigquery(), dataset)
    time_zone = time_zone or click.prompt("The property's reporting time zone, such as Europe/Helsinki", err=True)
    folder.mkdir(parents=True, exist_ok=True)
    names = add_ga4_flows(folder / FILE_NAME, export, time_zone)
    write_ga4_test(folder, names[0])
    return names
