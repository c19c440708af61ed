"""`bqtools test`."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import flow_selection, json_option, pass_project, print_json
from bqtools.cli.findings import paragraph
from bqtools.text import plural

if TYPE_CHECKING:
    from bqtools.project import Project
    from bqtools.testing import Difference, TestResult

_COLOURS = {"passed": "green", "failed": "red", "invalid": "yellow"}
_MOST_ROWS = 10
_BARE_TEXT = re.compile(r"(?!(?i:null|true|false)$)[^\W\d][\w./@-]*( [\w./@-]+)*")
_DAY_BY_DAY = (
    "The transform gives other rows day by day than for {} to {} at once, so the table would depend on how runs are "
    "batched. Build each date from its own window alone."
)


@click.command()
@flow_selection
@click.option(
    "--live/--no-live",
    default=None,
    help="Read column types from the real tables; by default only if BIGQUERY_EMULATOR_HOST is set.",
)
@json_option
@pass_project
def command(
    project: "Project", names: tuple[str, ...], tags: tuple[str, ...], live: bool | None, as_json: bool
) -> None:
    """Run the yaml tests in the project's tests folder; with no FLOW, those of all flows.

    They run on an embedded engine of their own, which needs no credentials and keeps nothing. The exit status is 1 if
    a test fails, and 2 if one is written wrongly.
    """
    from bqtools.testing import run_tests

    results = run_tests(project, project.select(names, tags), live=live, on_result=None if as_json else _report)
    counts = Counter[str](result.status for result in results)
    if as_json:
        print_json([asdict(result) for result in results])
    else:
        click.echo(", ".join(f"{counts[status]} {status}" for status in _COLOURS if counts[status]) + ".")
    raise SystemExit(2 if counts["invalid"] else 1 if counts["failed"] else 0)


def _report(result: "TestResult") -> None:
    title = ": ".join(filter(None, [result.flow, result.name]))
    place = f"{result.file}:{result.line}"
    click.secho(f"{result.status:8}", fg=_COLOURS[result.status], nl=False)
    for line in (f"{title} ({place})" if title else place, *_details(result)):
        click.echo(re.sub(r"[^\n -~]", _if_printable, line))


def _if_printable(character: re.Match[str]) -> str:
    return character[0] if character[0].isprintable() else ascii(character[0])[1:-1]


def _details(result: "TestResult") -> Iterator[str]:
    if result.difference:
        yield from _difference(result.difference, ("missing", "unexpected"), "expected {}, got {}", "  ")
    if result.day_by_day:
        yield paragraph("  ", _DAY_BY_DAY.format(result.start_date, result.end_date))
        yield from _difference(result.day_by_day, ("only at once", "only by day"), "{} at once, {} by day", "    ")
    for offence in result.offences:
        warning = "" if offence.is_fatal else "warning: "
        yield f"  {warning}the assertion {offence.assertion} returned {plural(len(offence.rows), 'row')}:"
        yield from _first([f"    {_shown(row)}" for row in offence.rows], "    ")
    yield from (paragraph("  ", message) for message in result.errors)
    yield from (paragraph("  note: ", message) for message in result.notes)


def _difference(difference: "Difference", labels: tuple[str, str], sides: str, margin: str) -> Iterator[str]:
    width = max(map(len, labels)) + 2
    changes = []
    for change in difference.changed:
        same = {name: value for name, value in change.actual.items() if name not in change.columns}
        lines = [f"{margin}{'differs':{width}}{_shown(same)}"]
        for name in change.columns:
            values = sides.format(_shown(change.expected[name]), _shown(change.actual[name]))
            lines.append(f"{margin}{'':{width}}{name}: {values}")
        changes.append("\n".join(lines))
    yield from _first(changes, margin)
    for label, rows in zip(labels, (difference.missing, difference.unexpected), strict=True):
        yield from _first([f"{margin}{label:{width}}{_shown(row)}" for row in rows], margin)


def _first(lines: Sequence[str], margin: str) -> Iterator[str]:
    yield from lines[:_MOST_ROWS]
    if len(lines) > _MOST_ROWS:
        yield f"{margin}and {len(lines) - _MOST_ROWS:,} more; --json has them all"


def _shown(value: Any) -> str:
    """As a test would write it."""
    match value:
        case dict():
            return "{" + ", ".join(f"{name}: {_shown(each)}" for name, each in value.items()) + "}"
        case list():
            return f"[{', '.join(map(_shown, value))}]"
        case str() if _BARE_TEXT.fullmatch(value):
            return value
        case str() | bool() | None:
            return json.dumps(value, ensure_ascii=False)
        case Decimal():
            return f"{value:f}"
    return str(value)
