"""What a check reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from google.api_core.exceptions import GoogleAPICallError

from bqtools.cloud.explain import explain
from bqtools.errors import BqtoolsError

Level = Literal["ok", "skipped", "warning", "error"]
Verdict = tuple[Level, str]


@dataclass(frozen=True)
class Finding:
    subject: str
    """A flow, a region or the project."""
    check: str
    level: Level
    """An `error` stops a flow, loses its rows or bills for far too much. A `warning` may."""
    message: str = ""


def error(message: str) -> Verdict:
    return "error", message


def warning(message: str) -> Verdict:
    return "warning", message


def skipped(message: str) -> Verdict:
    return "skipped", message


def examine(subject: str, name: str, check: Callable[[], Iterable[Verdict]]) -> list[Finding]:
    """Run one check. It is `ok` if it finds nothing, and an error if it cannot see what it has to."""
    verdicts: list[Verdict] = []
    try:
        verdicts.extend(check())
    except (GoogleAPICallError, BqtoolsError) as failure:
        verdicts.append(error(explain(failure) or str(failure)))
    return [Finding(subject, name, *verdict) for verdict in dict.fromkeys(verdicts)] or [Finding(subject, name, "ok")]
