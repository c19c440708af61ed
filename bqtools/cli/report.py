"""How `plan` and `deploy` show changes."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from bqtools.text import plural, price, size

if TYPE_CHECKING:
    from bqtools.deploy.changes import Change, Plan

_SIGNS = {"create": ("+", "green"), "update": ("~", "yellow"), "delete": ("-", "red")}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def line_for(change: "Change") -> str:
    sign, colour = _SIGNS[change.action]
    detail = f" ({change.detail})" if change.detail else ""
    return click.style(f"{sign} {change.kind} {change.name}", fg=colour) + detail


def _is_new_in_library(change: "Change") -> bool:
    return (change.action, change.kind, change.flow) == ("create", "routine", None)


def show_changes(plan: "Plan", *, diffs: bool) -> None:
    """One line for each change, except that a library's many new routines share one."""
    new = Counter(change.name.rpartition(".")[0] for change in plan.changes if _is_new_in_library(change))
    for change in plan.changes:
        library = change.name.rpartition(".")[0]
        if not _is_new_in_library(change) or new[library] in (1, 2, 3):
            click.echo(line_for(change))
            for line in change.diff.splitlines()[2:] if diffs else ():
                click.secho(f"    {line}", fg=_DIFF_COLOURS.get(line[:1]))
        elif count := new.pop(library, 0):
            click.secho(f"+ library {library} ({plural(count, 'routine')})", fg="green")
    for estimate in plan.estimates:
        click.echo(f"{estimate.flow}: its first run reads about {size(estimate.bytes)} ({price(estimate.dollars)}).")
    for text in plan.notes:
        click.echo(text)


def tally(plan: "Plan", words: tuple[str, str, str]) -> str:
    counts = Counter[str](change.action for change in plan.changes)
    if not counts:
        return "No changes: everything is up to date."
    return ", ".join(f"{counts[action]} {word}" for action, word in zip(_SIGNS, words, strict=True)) + "."
