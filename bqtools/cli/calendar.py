"""A flow's dates as a calendar, for `status`."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import groupby
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from bqtools.operations.status import DayState

# The mark alone tells the states apart; the colour only helps.
MARKS = {
    "current": ("#", "green", "current"),
    "pending": ("+", "yellow", "pending"),
    "missing": (".", None, "without rows"),
    "older": ("o", "cyan", "built before an edit or a changed lookup"),
    "adopted": ("a", "cyan", "adopted"),
    "held": ("h", "blue", "held, as the source is gone"),
    "in_doubt": ("?", "magenta", "waiting for a decision"),
    "edited": ("d", "cyan", "with rows deleted by hand"),
    "expired": ("x", None, "expired"),
    "below_bound": ("_", None, "below the lower bound"),
    "failing": ("!", "red", "failing an assertion"),
}
MARGIN = " " * 14


def calendar_lines(calendar: dict[date, "DayState"], months: int, width: int) -> Iterator[str]:
    """A row for each of the last months, and a key that counts all days, shown or not."""

    def mark(state: str) -> str:
        return click.style(MARKS[state][0], fg=MARKS[state][1])

    yield MARGIN + "1        10        20        30"
    rows = [list(days) for _, days in groupby(calendar, key=lambda day: (day.year, day.month))]
    for days in rows[-months:]:
        yield f"  {days[0]:%Y-%m}     " + " " * (days[0].day - 1) + "".join(mark(calendar[day]) for day in days)
    counts: Counter[str] = Counter(calendar.values())
    yield from _key([f"{mark(state)} {counts[state]:,} {MARKS[state][2]}" for state in MARKS if counts[state]], width)


def _key(entries: list[str], width: int) -> Iterator[str]:
    line = MARGIN + entries[0]
    for entry in entries[1:]:
        if len(click.unstyle(f"{line}   {entry}")) > width:
            yield line
            line = MARGIN + entry
        else:
            line += f"   {entry}"
    yield line
