"""Sizes, prices, counts, dates and suggestions as people read them."""

import difflib
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from itertools import groupby


def size(count: float) -> str:
    """Bytes in the binary units that BigQuery bills by."""
    for unit in ("B", "KiB", "MiB", "GiB"):
        if count < 1024:
            return f"{count:.{unit != 'B':d}f} {unit}"
        count /= 1024
    return f"{count:,.1f} TiB"


def price(dollars: float) -> str:
    return "under $0.01" if 0 < dollars < 0.01 else f"${dollars:,.2f}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def date_runs(dates: Iterable[date]) -> list[tuple[date, date]]:
    """The first and last date of each unbroken range."""
    runs = groupby(enumerate(sorted(dates)), key=lambda pair: pair[1].toordinal() - pair[0])
    ranges = [[day for _, day in run] for _, run in runs]
    return [(days[0], days[-1]) for days in ranges]


def range_text(first: date, last: date) -> str:
    return f"{first} to {last}" if first < last else str(first)


def date_ranges(dates: Iterable[date]) -> str:
    """Such as `2024-01-01 to 2024-01-03, 2024-01-07`."""
    return ", ".join(range_text(first, last) for first, last in date_runs(dates))


def minute(moment: datetime) -> str:
    """Such as `2024-01-01 07:41`, in UTC."""
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M}"


def first_few(items: Sequence[str], most: int) -> str:
    """Such as `a, b and 7 more`."""
    return ", ".join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def printable(text: str) -> str:
    """With the characters that would steer a terminal spelled out. Line feeds and tabs stay."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda match: f"\\x{ord(match[0]):02x}", text)


def nearest(word: str, choices: Sequence[str]) -> str:
    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean `{close[0]}`?" if close else f"Choose from: {', '.join(choices) or '(there are none)'}."
