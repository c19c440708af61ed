"""How `run`, `status` and `doctor` lay out messages, and the commands that go with them."""

import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from itertools import groupby
from typing import TYPE_CHECKING

import click

from bqtools.text import date_ranges

if TYPE_CHECKING:
    from bqtools.records import Remedy

_WIDEST = 120
_MOST_COMMANDS = 5


def line_width() -> int:
    """Only a terminal gets wrapped lines. In a log or a pipe, each message stays on one."""
    return min(shutil.get_terminal_size().columns, _WIDEST) if sys.stdout.isatty() else sys.maxsize


def paragraph(label: str, text: str, remedies: Iterable["Remedy"] = (), indent: int | None = None) -> str:
    """`text` after its label, and under it the commands, which are never wrapped, so that they can be copied."""
    start = len(click.unstyle(label))
    margin = " " * (start if indent is None else indent)
    wrapper = textwrap.TextWrapper(
        line_width(), initial_indent=" " * start, subsequent_indent=margin, break_long_words=False
    )
    wrapper.break_on_hyphens = False
    lines = []
    for line in text.splitlines():
        lines += wrapper.wrap(line)
        wrapper.initial_indent = margin
    lines += [margin + line for line in _commands(remedies)]
    return label + "\n".join(lines)[start:]


def _commands(remedies: Iterable["Remedy"]) -> Iterator[str]:
    for purpose, group in groupby(remedies, key=lambda remedy: remedy.purpose):
        commands = [click.style(remedy.command, bold=True) for remedy in group]
        yield f"{purpose}: {commands[0]}"
        more = commands[1:_MOST_COMMANDS]
        if len(commands) > _MOST_COMMANDS:
            more.append(f"and {len(commands) - _MOST_COMMANDS} more, which --json lists")
        yield from (" " * len(f"{purpose}: ") + command for command in more)


def ranges_by_reason(reasons: Mapping[date, str]) -> dict[str, str]:
    """Each reason with its dates, in the order of their first dates."""
    in_order = dict.fromkeys(reasons[day] for day in sorted(reasons))
    return {reason: date_ranges(day for day, why in reasons.items() if why == reason) for reason in in_order}
