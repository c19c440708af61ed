"""`bqtools render`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from bqtools.cli.common import flow_selection, note, pass_project_or_library
from bqtools.text import plural

if TYPE_CHECKING:
    from bqtools.project import Project


@click.command()
@flow_selection
@click.option(
    "--install", is_flag=True, help="Print one script for the console, which creates the dataset and library."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Write one file a routine here; with --install, one a script.",
)
@pass_project_or_library
def command(project: "Project", names: tuple[str, ...], tags: tuple[str, ...], install: bool, out: Path | None) -> None:
    """Print the SQL that a deploy would send, offline. With flows or tags, print only their routines."""
    if install:
        if names or tags:
            raise click.UsageError("--install is the library alone: leave out the flows and tags.")
        _install(project, out)
        return
    flows = project.select(names, tags) if names or tags else None
    routines = project.render(flows)
    if out is None:
        click.echo("\n".join(f"{routine.ddl.removesuffix(';')};\n" for routine in routines), nl=False)
        return
    from bqtools.deploy.schedule_script import chains

    files = {
        Path(routine.id.dataset_id.replace(":", "_"), f"{routine.id.name}.sql"): f"{routine.ddl.removesuffix(';')};"
        for routine in routines
    }
    if flows is None:
        files |= {Path("schedules", f"{chain.flows[0].name}.sql"): chain.script() for chain in chains(project.flows)}
    _write(out, files)


def _install(project: "Project", out: Path | None) -> None:
    files = {}
    for region in project.regions:
        scripts = project.install_scripts(region)
        for number, script in enumerate(scripts, 1):
            files[Path(f"install_{region}{f'_part_{number}' if len(scripts) > 1 else ''}.sql")] = script
    if out is not None:
        _write(out, files)
    elif len(files) == 1:
        click.echo(next(iter(files.values())))
    else:
        why = "a script runs in one region" if len(project.regions) > 1 else "one query cannot hold the library"
        raise click.UsageError(f"This takes {len(files)} scripts, as {why}: add --out FOLDER to get them.")


def _write(out: Path, files: dict[Path, str]) -> None:
    for path, sql in files.items():
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_text(f"{sql}\n", encoding="utf-8", newline="\n")
    note(f"Wrote {plural(len(files), 'file')} to {out}.")
