"""`bqtools demo`."""

from collections import defaultdict
from datetime import date
from typing import TYPE_CHECKING, Any

import click

from bqtools.cli.common import console

if TYPE_CHECKING:
    from rich.table import Table

    from bqtools.operations.run import RunResult


@click.command()
def command() -> None:
    """Show the whole story on the embedded engine. It needs no Google account and leaves nothing behind."""
    from bqtools.cli.demo_story import play
    from bqtools.local import Engine

    out = console()
    with Engine() as engine:
        for number, scene in enumerate(play(engine), 1):
            out.print(f"{number}. {scene.story}", style="bold", soft_wrap=False)
            for call, result in scene.runs:
                out.print(f"   {call};", style="cyan")
                out.print(f"   {_outcome(result)}", style="green")
            if scene.rows:
                out.print(_table(scene.rows))
            out.print()
    out.print("For your own export: bqtools init --ga4 PROJECT.DATASET")


def _outcome(result: "RunResult") -> str:
    from bqtools.text import date_ranges, plural

    dates: defaultdict[str, list[date]] = defaultdict(list)
    for day in result.dates:
        dates[result.reasons[day]].append(day)
    reasons = "".join(f"; {reason}: {date_ranges(days)}" for reason, days in dates.items())
    return f"{result.status}, {plural(result.rows_written, 'row')} written{reasons}"


def _table(rows: list[dict[str, Any]]) -> "Table":
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 3))
    for name, value in rows[0].items():
        table.add_column(name, justify="right" if type(value) is int else "left")
    for row in rows:
        table.add_row(*(f"{value:,}" if type(value) is int else str(value) for value in row.values()))
    return table
