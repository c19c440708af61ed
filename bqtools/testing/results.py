"""What a test comes to."""

from dataclasses import dataclass, field
from datetime import date
from typing import Any, Literal

from bqtools.errors import BqtoolsError

Row = dict[str, Any]


class FlowError(BqtoolsError):
    """The test is sound, but the flow's SQL failed on its rows."""


@dataclass(frozen=True)
class Change:
    """Two rows that differ in few enough columns to be taken for the same."""

    expected: Row
    actual: Row
    columns: list[str]


@dataclass(frozen=True)
class Difference:
    missing: list[Row]
    unexpected: list[Row]
    changed: list[Change]


@dataclass(frozen=True)
class Offence:
    """The rows that an assertion returned."""

    assertion: str
    rows: list[Row]
    is_fatal: bool


@dataclass
class TestResult:
    __test__ = False  # pytest would take the class for a group of tests.

    flow: str | None
    """None if the test could not be read that far."""
    name: str | None
    file: str
    line: int
    status: Literal["passed", "failed", "invalid"] = "passed"
    """`invalid` is a mistake in the test itself."""
    rows: int = 0
    """How many rows the flow gave."""
    start_date: date | None = None
    end_date: date | None = None
    difference: Difference | None = None
    """Between the expected rows and the flow's."""
    day_by_day: Difference | None = None
    """Between the rows of the whole range, as the expected ones, and those of one day at a time."""
    offences: list[Offence] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.status == "passed"
