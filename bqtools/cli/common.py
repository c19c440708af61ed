"""Options and output that the commands share. Data goes to stdout and the rest to stderr."""

import functools
import json
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bqtools.text import price, size

if TYPE_CHECKING:
    from rich.console import Console

    from bqtools.project import Project

Command = Callable[..., Any]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def pairs(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{value!r} is not KEY=VALUE")
    return dict(value.split("=", 1) for value in values)


def json_or_text(text: str) -> Any:
    """A value that is JSON, such as `true`, `30` or `["daily"]`, keeps its type. Any other is text."""
    with suppress(ValueError):
        return json.loads(text)
    return text


def _variables(context: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    return {key: json_or_text(text) for key, text in pairs(context, parameter, values).items()}


def date_option(name: str, help_text: str) -> Callable[[Command], Command]:
    """An option that is passed as a `date`. One such as `yesterday` keeps its words, for the flow's time zone."""

    def to_date(_context: click.Context, _parameter: click.Parameter, text: str | None) -> date | None:
        from bqtools.library.days import parse_day

        try:
            return None if text is None else parse_day(text)
        except ValueError as error:
            raise click.BadParameter(f"{text!r} is {error}.") from None

    return click.option(name, metavar="DATE", callback=to_date, help=help_text)


_PROJECT_OPTIONS = [
    click.option(
        "--file", "-f", type=click.Path(path_type=Path), help="The project file; by default the nearest bqtools.yaml."
    ),
    click.option("--target", "-t", envvar="BQTOOLS_TARGET", show_envvar=True, help="A target; by default the first."),
    click.option("--defer", metavar="TARGET", help="Read the tables of unselected flows from this target."),
    click.option("--var", "variables", multiple=True, metavar="KEY=VALUE", callback=_variables, help="Set a variable."),
    click.option("--impersonate", metavar="EMAIL", help="Act as this service account."),
    click.option("--label", "job_labels", multiple=True, metavar="KEY=VALUE", callback=pairs, help="Label each job."),
    click.option("--max-gb-billed", type=float, help="Fail any statement that would bill more."),
]
_LIBRARY_OPTIONS = [
    click.option("--project", "project_id", metavar="ID", help="With --region: the library alone, in this project."),
    click.option("--region", "regions", multiple=True, metavar="NAME", help="Such as eu or us-east1; repeatable."),
    click.option("--dataset-prefix", help="Put before the names of the library's datasets."),
]


def _decorated(function: Command, decorators: list[Callable[[Command], Command]]) -> Command:
    return functools.reduce(lambda inner, decorate: decorate(inner), reversed(decorators), function)


def _open_project(arguments: dict[str, Any]) -> "Project":
    """Open the project that the shared options describe, and take those options out of `arguments`."""
    from bqtools.project import Project

    file, target, project_id, regions = (
        arguments.pop(key, None) for key in ("file", "target", "project_id", "regions")
    )
    keys = ("defer", "variables", "impersonate", "job_labels", "max_gb_billed", "dataset_prefix")
    settings = {key: value for key in keys if (value := arguments.pop(key, None)) not in (None, {})}
    if not project_id and not regions:
        return Project.load(file, target=target, **settings)
    if not project_id or not regions or file:
        raise click.UsageError("For the library alone, give both --project and --region, and no --file.")
    return Project.from_dict({"project": project_id, "regions": ",".join(regions).split(",")}, **settings)


def pass_project(function: Command) -> Command:
    """Add the options that choose a project, and pass it as `project`."""

    @functools.wraps(function)
    def with_project(**arguments: Any) -> Any:
        project = _open_project(arguments)
        return function(project=project, **arguments)

    return _decorated(with_project, list(_PROJECT_OPTIONS))


def pass_project_or_library(function: Command) -> Command:
    """As `pass_project`, but `--project` and `--region` can stand in for a project file."""
    return _decorated(pass_project(function), list(_LIBRARY_OPTIONS))


def flow_selection(function: Command) -> Command:
    """Add `[FLOW]...` and `--tag`, passed as `names` and `tags` for `Project.select`."""
    names = click.argument("names", nargs=-1, metavar="[FLOW]...")
    about = "Select the flows with this tag; repeatable. A FLOW may also be a pattern, +FLOW or FLOW+."
    tags = click.option("--tag", "tags", multiple=True, help=about)
    return _decorated(function, [names, tags])


def decision_options(function: Command) -> Command:
    """Add `--rebuild` and `--keep-history`, passed as `decision`."""

    @functools.wraps(function)
    def with_decision(rebuild: bool, keep_history: bool, **arguments: Any) -> Any:
        if rebuild and keep_history:
            raise click.UsageError("--rebuild and --keep-history exclude each other: choose one.")
        return function(decision="rebuild" if rebuild else "keep_history" if keep_history else None, **arguments)

    rebuild = click.option("--rebuild", is_flag=True, help="Rebuild the dates that wait for a decision.")
    keep = click.option("--keep-history", is_flag=True, help="Keep the dates that wait for a decision as they are.")
    return _decorated(with_decision, [rebuild, keep])


def cost(project: "Project", count: int) -> str:
    """Bytes with their price."""
    return f"{size(count)} ({price(project.price(count))})"


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, ensure_ascii=False, default=str))


def note(message: str) -> None:
    """Progress or a warning, on stderr."""
    click.echo(message, err=True)


def console(stderr: bool = False) -> "Console":
    """A rich console that prints users' text as it is: no markup, emoji or highlighting."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
