"""What a check reports."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from google.api_core.exceptions import GoogleAPICallError

from bqtools.cloud.explain import explain
from bqtools.errors import BqtoolsError
from bqtools.records import Finding

Level = Literal["ok", "skipped", "note", "warning", "error"]
Remark = tuple[Level, str] | Finding
"""What a check yields. `examine` adds the subject and the check's name, which makes it a Diagnosis."""


@dataclass(frozen=True)
class Diagnosis:
    subject: str
    """A flow, a region or the project."""
    check: str
    level: Level
    """An `error` stops a flow, loses its rows or bills for far too much. A `warning` may."""
    message: str = ""
    finding: Finding | None = None
    """If `run_flow` reported it: its code, its dates and the commands that settle it."""


def error(message: str) -> Remark:
    return "error", message


def warning(message: str) -> Remark:
    return "warning", message


def skipped(message: str) -> Remark:
    return "skipped", message


def examine(subject: str, name: str, check: Callable[[], Iterable[Remark]]) -> list[Diagnosis]:
    """Run one check. It is `ok` if it finds nothing, and an error if it cannot see what it has to."""
    remarks: list[Remark] = []
    try:
        remarks.extend(check())
    except (GoogleAPICallError, BqtoolsError) as failure:
        remarks.append(error(explain(failure) or str(failure)))
    if not remarks:
        return [Diagnosis(subject, name, "ok")]
    return [_diagnosis(subject, name, remark) for remark in dict.fromkeys(remarks)]


def _diagnosis(subject: str, name: str, remark: Remark) -> Diagnosis:
    if isinstance(remark, Finding):
        level = "warning" if remark.level == "decision" else remark.level
        return Diagnosis(subject, name, level, remark.message, remark)
    return Diagnosis(subject, name, *remark)
