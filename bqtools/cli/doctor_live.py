"""`bqtools doctor --live`: where to try, and how the results read."""

import functools
import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from bqtools.cli.common import Command, cost, note, print_json
from bqtools.cli.findings import paragraph
from bqtools.errors import ConfigError
from bqtools.text import printable

if TYPE_CHECKING:
    from bqtools.operations.probes import ProbeReport, ProbeResult
    from bqtools.project import Project

_DEFAULT_REGION = "us"
_EFFECTS = {
    "wrong_rows": "Wrong rows",
    "exposed_rows": "Exposed rows",
    "failed_runs": "Failures",
    "higher_bill": "A higher bill",
    "slower": "Slower",
    "figures": "A published figure is off",
    "none": "No effect on bqtools",
}


def live_options(function: Command) -> Command:
    """Add `--live`, and the options that can stand in for a project file with it. It goes above `pass_project`."""

    @click.option("--live", is_flag=True, help="Try what bqtools assumes of BigQuery.")
    @click.option("--project", "project_id", metavar="ID", help="With --live: this project, and no project file.")
    @click.option("--region", "regions", multiple=True, metavar="NAME", help="With --live: such as eu; repeatable.")
    @functools.wraps(function)
    def with_place(project_id: str | None, regions: tuple[str, ...], **arguments: Any) -> Any:
        if not arguments["live"] and (project_id or regions):
            raise click.UsageError("--project and --region go only with --live.")
        if arguments["live"] and arguments["tags"]:
            raise click.UsageError("--live tries BigQuery, not flows: leave out --tag.")
        for option in ("file", "target") if project_id else ():
            if click.get_current_context().get_parameter_source(option) == ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--project stands in for a project file: leave out --{option}.")
        regions = tuple(region for given in regions for region in given.split(","))
        if arguments["live"] and (project_id or not (arguments["file"] or arguments["target"] or _has_project_file())):
            arguments |= {"project_id": project_id or _usual_project(), "regions": regions or (_DEFAULT_REGION,)}
        return function(live_regions=regions, **arguments)

    return with_place


def _has_project_file() -> bool:
    from bqtools.config.document import find

    try:
        return bool(find(None))
    except ConfigError:
        return False


def _usual_project() -> str:
    """The one that Google's own clients would take."""
    import google.auth

    from bqtools.cloud.client import SCOPES, emulator_endpoint

    project = os.environ.get("GOOGLE_CLOUD_PROJECT")
    if not project and not emulator_endpoint():
        _, project = google.auth.default(scopes=SCOPES)
    if not project:
        raise ConfigError("Which project? Give --project and --region, or set GOOGLE_CLOUD_PROJECT.")
    return project


def show_probes(project: "Project", names: tuple[str, ...], regions: tuple[str, ...], as_json: bool) -> None:
    reports = project.doctor_live(names, regions=regions, on_progress=note)
    if as_json:
        print_json([asdict(report) | {"is_sound": report.is_sound} for report in reports])
    else:
        for report in reports:
            # If nothing could start, the one error below says why.
            if not all(result.detail in report.errors for result in report.results):
                click.echo("\n".join(_lines(project, report)))
    for error in dict.fromkeys(error for report in reports for error in report.errors):
        note(f"Error: {printable(error)}")
    if not all(report.is_sound for report in reports):
        raise SystemExit(1)


def _lines(project: "Project", report: "ProbeReport") -> Iterator[str]:
    for title, is_relied_on in (("what bqtools relies on", True), ("for information", False)):
        results = [result for result in report.results if result.is_relied_on == is_relied_on]
        if results:
            yield click.style(f"{report.project} in {report.region}: {title}", bold=True)
            yield from _section(results)
    statuses = [result.status for result in report.results]
    counts = f"{statuses.count('ok')} ok, {statuses.count('failed')} failed, {statuses.count('not_tried')} not tried"
    yield f"{counts}; billed {cost(project, report.bytes_billed)}"


def _section(results: list["ProbeResult"]) -> Iterator[str]:
    if passed := [result.name for result in results if result.status == "ok"]:
        yield paragraph(_label("ok", "green"), ", ".join(passed))
    for result in (result for result in results if result.status == "failed"):
        lines = (
            f"{result.name}. Assumed: {result.assumption}",
            f"Seen: {result.detail}",
            f"{_EFFECTS[result.effect]}: {result.meaning}",
            f"What to do: {result.advice}",
        )
        yield paragraph(_label("failed", "red" if result.is_relied_on else "yellow"), printable("\n".join(lines)))
    by_reason: dict[str, list[str]] = {}
    for result in (result for result in results if result.status == "not_tried"):
        by_reason.setdefault(result.detail, []).append(result.name)
    for reason, names in by_reason.items():
        yield paragraph(_label("not tried", "yellow"), printable(f"{', '.join(names)}: {reason}"))


def _label(status: str, colour: str) -> str:
    return f"  {click.style(f'{status:<9}', fg=colour)} "
