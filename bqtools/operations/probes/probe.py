"""What a probe is, and how its outcome is told from trouble that has nothing to do with it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from bqtools.cloud.explain import explain
from bqtools.errors import BqtoolsError
from bqtools.operations.probes.jobs import is_refusal
from bqtools.operations.probes.scratch import Scratch

Status = Literal["ok", "failed", "not_tried"]
Effect = Literal["wrong_rows", "exposed_rows", "failed_runs", "higher_bill", "slower", "figures", "none"]


class DisprovedError(BqtoolsError):
    """BigQuery behaved the other way. The message says what was seen."""


class NotTriedError(BqtoolsError):
    """Nothing was learnt. The message says why."""


@dataclass(frozen=True)
class ProbeResult:
    name: str
    status: Status
    assumption: str
    is_relied_on: bool
    """If not, bqtools keeps its promises either way, and the result is only information."""
    effect: Effect
    """What follows for the user if the probe fails."""
    detail: str = ""
    """What was seen, or why the probe could not be tried."""
    meaning: str = ""
    """Of a failure, in plain words."""
    advice: str = ""
    seconds: float = 0.0


@dataclass(frozen=True)
class Probe:
    """One assumption about BigQuery. `trial` returns if it holds, and makes new tables each time that it runs."""

    trial: Callable[[Scratch], None]
    assumption: str
    effect: Effect
    meaning: str
    advice: str
    is_relied_on: bool = True

    @property
    def name(self) -> str:
        return self.trial.__name__

    def attempt(self, scratch: Scratch) -> ProbeResult:
        started = time.monotonic()
        try:
            scratch.jobs.raise_if_stopped()
            self.trial(scratch)
        except Exception as error:
            detail = describe(error)
            has_failed = isinstance(error, DisprovedError) or (
                not isinstance(error, NotTriedError) and is_refusal(error)
            )
            return self.result("failed" if has_failed else "not_tried", detail, time.monotonic() - started)
        return self.result("ok", "", time.monotonic() - started)

    def result(self, status: Status, detail: str, seconds: float = 0.0) -> ProbeResult:
        meaning, advice = (self.meaning, self.advice) if status == "failed" else ("", "")
        return ProbeResult(
            self.name,
            status,
            self.assumption,
            self.is_relied_on,
            self.effect,
            detail,
            meaning,
            advice,
            round(seconds, 1),
        )


def probe(
    assumption: str, effect: Effect, meaning: str, advice: str, *, is_relied_on: bool = True
) -> Callable[[Callable[[Scratch], None]], Probe]:
    return lambda trial: Probe(trial, assumption, effect, meaning, advice, is_relied_on)


def expect(holds: object, seen: str) -> None:
    if not holds:
        raise DisprovedError(seen)


@contextmanager
def preparing(what: str) -> Iterator[None]:
    """An error in here disproves nothing, even if BigQuery refuses the SQL."""
    try:
        yield
    except NotTriedError:
        raise
    except Exception as error:
        raise NotTriedError(f"Could not make {what}: {describe(error)}") from error


def describe(error: Exception) -> str:
    """An error that is neither ours nor Google's is a fault in bqtools, and is raised again."""
    message = str(error) if isinstance(error, BqtoolsError) else explain(error)
    if message is None:
        raise error
    return message
