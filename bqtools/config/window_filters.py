"""What a date macro wrote into a SQL file."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Filter:
    """A filter on a row's `arrival`, one on its `own` date, or the check of `both`."""

    role: Literal["arrival", "own", "both"]
    own: str | None = None
    arrival: str | None = None
    lookback: int | None = None
    """None for the flow's own."""
    lookahead: int | None = None
