"""BigQuery's limits on a script's values. They go by physical size, which is several times the logical one."""

from collections.abc import Iterable
from typing import Any

from local_bigquery.errors import BigQueryError

from bqtools.local.connection import Connection

MAX_VARIABLE = 2**20
MAX_TOTAL = 10 * 2**20
VALUE, CONTAINER, TEXT = 16, 56, 32
"""The bytes of any value, and what an array or struct, or a string beside its characters, takes more."""
MOST_PER_CHARACTER = 72
"""No value takes more for each character that DuckDB prints of it, so a short one need not be measured."""


def physical(value: Any) -> int:
    if isinstance(value, dict | list | tuple):
        return VALUE + CONTAINER + sum(map(physical, value.values() if isinstance(value, dict) else value))
    if isinstance(value, str | bytes):
        return VALUE + TEXT + len(value.encode() if isinstance(value, str) else value)
    return VALUE


def _exceed(connection: Connection, slots: list[str], limit: int) -> bool:
    if sum(connection.printed_length(slot) + 1 for slot in slots) * MOST_PER_CHARACTER <= limit:
        return False
    return sum(connection.measure(slot, physical) for slot in slots) > limit


def check(connection: Connection, name: str, slot: str, others: Iterable[str]) -> None:
    """Refuse the value in `slot` if it is too large, alone or together with those in the `others`."""
    if _exceed(connection, [slot], MAX_VARIABLE):
        raise BigQueryError("invalidQuery", f"Script variable {name} exceeded the size limit of {MAX_VARIABLE} bytes")
    if _exceed(connection, [slot, *others], MAX_TOTAL):
        raise BigQueryError("invalidQuery", f"Script variables exceeded the total size limit of {MAX_TOTAL} bytes")
