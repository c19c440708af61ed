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
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), help="Write one file a routine here.")
@pass_project_or_library
def command(project: "Project", names: tuple[str, ...], tags: tuple[str, ...], out: Path | None) -> None:
    """Print the SQL that a deploy would send, offline. With flows or tags, print only their routines."""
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
    for path, sql in files.items():
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_text(f"{sql}\n", encoding="utf-8", newline="\n")
    note(f"Wrote {plural(len(files), 'file')} to {out}.")
