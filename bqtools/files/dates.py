"""The date that a file belongs to."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime

_YEAR = r"((?:19|20)\d\d)"
# Digits that touch other digits are an id, not a date, unless they spell a time of day.
_TIME = r"(?:(?:[01]\d|2[0-3])[0-5]\d(?:[0-5]\d)?)?"
# Eight digits inside a hash or a UUID are no date either.
_HEX = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}"
_DATE = re.compile(
    rf"{_HEX}|analytics_\d+|(?<!\d)(?:"
    rf"{_YEAR}[-_./](\d\d)[-_./](\d\d)|{_YEAR}(\d\d)(\d\d){_TIME}|year={_YEAR}/month=(\d\d?)/day=(\d\d?)"
    r")(?!\d)",
    re.IGNORECASE,
)


def file_date(object_name: str, modified: datetime) -> date:
    """The first date in the innermost part of the name that has one, else the modification date in UTC."""
    by_depth: dict[int, date] = {}
    for match in _DATE.finditer(object_name):
        if parts := [int(part) for part in match.groups() if part]:
            with suppress(ValueError):
                by_depth.setdefault(object_name.count("/", 0, match.end()), date(*parts))
    return by_depth[max(by_depth)] if by_depth else modified.astimezone(UTC).date()
