"""Dates as users write them: `2026-01-31`, `20260131`, or counted from today, as `yesterday` and `-7d` are."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema

# RE2 and Python read this alike. option_date_in.sql gives the words their meaning in a run.
RELATIVE_PATTERN = r"today|yesterday|[+-]\d{1,4}d"
DAY_FORMS = "a date as YYYY-MM-DD or YYYYMMDD, or today, yesterday or a number of days such as -7d"
_WORDS = {"today": 0, "yesterday": -1}


class RelativeDay(date):
    """The date that some words mean now. It is passed on as the words, so that each run counts from its own day."""

    words: str | None = None


def parse_day(value: object, time_zone: str = "UTC") -> date:
    """The date that a written one means now, in a zone. Raises ValueError, so that it can serve as a validator."""
    text = day_text(value).lower() if isinstance(value, date) else str(value).lower()
    if re.fullmatch(RELATIVE_PATTERN, text, re.ASCII):
        offset = _WORDS[text] if text in _WORDS else int(text.removesuffix("d"))
        meant = datetime.now(ZoneInfo(time_zone)).date() + timedelta(days=offset)
        day = RelativeDay(meant.year, meant.month, meant.day)
        day.words = text
        return day
    if written := re.fullmatch(r"(\d{4}-\d\d-\d\d|\d{8})(?:[t ]00:00:00(?:z|\+00:00)?)?", text):
        with suppress(ValueError):
            return date.fromisoformat(written[1])
    raise ValueError(f"not a valid date: write {DAY_FORMS}")


def day_text(day: date) -> str:
    """As an option holds it."""
    return (day.words if isinstance(day, RelativeDay) else None) or day.isoformat()


def fixed_day(value: object, time_zone: str) -> date:
    """As `parse_day`, but it stays that date."""
    return date.fromordinal(parse_day(value, time_zone).toordinal())


Day = Annotated[
    date,
    PlainValidator(lambda value: parse_day(value)),
    PlainSerializer(day_text, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date"}),
]
