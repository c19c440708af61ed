"""How `plan` and `deploy` show changes."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from bqtools.text import plural, price, size

if TYPE_CHECKING:
    from bqtools.deploy.changes import Change, Plan

_SIGNS = {"create": ("+", "green"), "update": ("~", "yellow"), "delete": ("-", "red")}
_MOST_LISTED = 3
_REASONS = {"create": "", "update": " switched to this version", "delete": " no longer in use"}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def line_for(change: "Change") -> str:
    sign, colour = _SIGNS[change.action]
    detail = f" ({change.detail})" if change.detail else ""
    return click.style(f"{sign} {change.kind} {change.name}", fg=colour) + detail


def _library_group(change: "Change") -> tuple[str, str] | None:
    return (change.action, change.name.rpartition(".")[0]) if change.is_in_library else None


def show_changes(plan: "Plan", *, diffs: bool) -> None:
    """One line for each change, except that the many routines of a library's generation share one."""
    from bqtools.deploy.inputs.summary import InputsPlan

    sizes = Counter(_library_group(change) for change in plan.changes)
    summed_up = set()
    for change in plan.changes:
        group = _library_group(change)
        if group is None or sizes[group] <= _MOST_LISTED:
            click.echo(line_for(change))
            for line in change.diff.splitlines()[2:] if diffs else ():
                click.secho(f"    {line}", fg=_DIFF_COLOURS.get(line[:1]))
        elif group not in summed_up:
            summed_up.add(group)
            action, library = group
            sign, colour = _SIGNS[action]
            click.secho(f"{sign} library {library} ({plural(sizes[group], 'routine')}{_REASONS[action]})", fg=colour)
    for inputs in plan.inputs if isinstance(plan, InputsPlan) else ():
        click.echo(inputs)
    for estimate in plan.estimates:
        click.echo(f"{estimate.flow}: its first run reads about {size(estimate.bytes)} ({price(estimate.dollars)}).")
    for text in plan.notes:
        click.echo(text)


def tally(plan: "Plan", words: tuple[str, str, str]) -> str:
    counts = Counter[str](change.action for change in plan.changes)
    if not counts and plan.unread_schedules:
        return "No changes, but the schedules were not checked."
    if not counts:
        return "No changes: everything is up to date."
    return ", ".join(f"{counts[action]} {word}" for action, word in zip(_SIGNS, words, strict=True)) + "."
