"""A flow's `schedule`: the text that the Data Transfer Service reads, checked offline, and who runs it."""

import math
import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

from bqtools.library.options import Options

# A run set exactly on the hour may fire twice. Steps of 2, 3 or 5 minutes from this minute never reach one.
OFF_THE_HOUR = 7


def _list_of(words: str) -> str:
    return rf"(?:{words})(?:,(?:{words}))*"


_WEEKDAYS = _list_of("mon(?:day)?|tue(?:sday)?|wed(?:nesday)?|thu(?:rsday)?|fri(?:day)?|sat(?:urday)?|sun(?:day)?")
_MONTHS = _list_of(
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:tember)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_ORDINALS = _list_of("1st|2nd|3rd|4th|5th|first|second|third|fourth|fifth")
_MONTH_DAYS = _list_of(r"3[01]|[12]\d|[1-9]")
_TIME = r"(?:[01]?\d|2[0-3]):[0-5]\d"
_INTERVAL = re.compile(rf"every (\d+) (minutes|mins|hours)( from {_TIME} to {_TIME})?", re.ASCII)
_CALENDAR = re.compile(
    rf"(?:every (?:day|{_WEEKDAYS})(?: of (?:month|quarter|{_MONTHS}))?"
    rf"|(?:{_ORDINALS} {_WEEKDAYS}|{_MONTH_DAYS}) of (?:month|quarter|{_MONTHS})) {_TIME}",
    re.ASCII,
)


def _step(text: str) -> timedelta | None:
    match = _INTERVAL.fullmatch(text)
    return timedelta(minutes=min(int(match[1]), 10**6) * (60 if match[2] == "hours" else 1)) if match else None


def _checked(written: str) -> str:
    """The schedule in the service's own spelling, with a time on the hour moved a few minutes on."""
    text = " ".join(written.lower().split()).replace(", ", ",")
    text = re.sub(r"^every (?:1 )?hour\b", "every 1 hours", text)
    text = "every day 00:00" if text == "every day" else text
    if (step := _step(text)) is not None:
        minutes = step // timedelta(minutes=1)
        if minutes < 5:
            raise ValueError("BigQuery runs a schedule at most every 5 minutes")
        start = re.search(r"from \d+:(\d\d)", text)
        divisor = math.gcd(minutes, 60)
        if (int(start[1]) or OFF_THE_HOUR if start else OFF_THE_HOUR) % divisor == 0:
            raise ValueError(
                "some runs would fall exactly on the hour, where BigQuery may start them twice: "
                "use a multiple of 5 minutes, and start at a minute such as :07"
            )
        # The end moves with the start, or the last run would be lost.
        return text.replace(":00", f":{OFF_THE_HOUR:02}") if start and start[1] == "00" else text
    if not _CALENDAR.fullmatch(text):
        raise ValueError(
            "not a schedule (BigQuery does not read cron): write, in UTC, `every 6 hours`, `every 15 minutes`, "
            "`every day 05:30`, `every mon,thu 23:30` or `1 of month 06:15`"
        )
    return text.replace(":00", f":{OFF_THE_HOUR:02}")


def _service_account(email: str) -> str:
    if not re.fullmatch(r"[^@\s/]+@[^@\s/]+\.gserviceaccount\.com", email):
        raise ValueError("not a service account: write it as NAME@PROJECT.iam.gserviceaccount.com")
    return email


ScheduleText = Annotated[str, AfterValidator(_checked)]
ServiceAccount = Annotated[str, AfterValidator(_service_account)]


class Schedule(Options):
    when: ScheduleText
    """When to run, in UTC: `every 6 hours`, `every day 05:30`, `every mon,thu 23:30`, `1 of month 06:15`."""
    service_account: ServiceAccount | None = None
    """The account that runs the query; by default whoever deploys it."""
    failure_email: bool = True
    """Mail the schedule's owner when a run fails."""
    pubsub_topic: Annotated[str, StringConstraints(pattern=r"^projects/[^/]+/topics/[^/]+$")] | None = None
    """A topic that is told of every run, as `projects/PROJECT/topics/NAME`."""
    paused: bool = False
    """Keep the scheduled query, but do not run it."""

    @property
    def is_anchored(self) -> bool:
        """Whether the text names a time of day. A bare interval counts from a start time instead."""
        return ":" in self.when

    @property
    def longest_gap(self) -> timedelta:
        """An upper bound on the time between two runs."""
        if (step := _step(self.when)) is not None:
            return max(step, timedelta(days=1)) if self.is_anchored else step
        period = re.search(r" of (\S+)", self.when)
        if period and period[1] != "month":
            return timedelta(days=98 if period[1] == "quarter" else 371)
        return timedelta(days=1 if self.when.startswith("every day") else 7 if self.when.startswith("every") else 62)
