"""A GA4 export as it changes from hour to hour, and the moments at which a schedule looks at it."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from statistics import mean

from bqtools.ga4.sample import SampleExport
from tests.support.sandbox import Sandbox

FIRST_DAY = date(2026, 3, 1)
HISTORY_DAYS = 14
"""Days before the timeline, which both sides have built when it starts."""
EVENTS_PER_DAY = 600
"""Enough for a session to cross every midnight."""
DAILY_HOUR = 15
"""Yesterday's daily shard arrives, and its intraday shard goes, just before this hour."""
REWRITE_HOUR = 4
SCHEDULED_HOUR = 17
"""When a daily schedule runs."""
NEVER_EXPORTED = 2
"""The day that gets no daily shard."""
LATE_REWRITE = 7
"""The day on which the shard of two weeks before is rewritten."""


def day(number: int) -> date:
    return FIRST_DAY + timedelta(number)


def rewritten_on(number: int) -> list[int]:
    """Every third shard is rewritten, when it is two or three days old in turn."""
    ages = [age for age in (2, 3) if (number - age) % 6 == 3 * (age - 2)]
    return [number - age for age in ages + [14] * (number == LATE_REWRITE)]


@dataclass(frozen=True)
class Moment:
    day: int
    hour: float
    runs: int = 1
    """How many scheduled runs this one stands for."""

    @property
    def at(self) -> datetime:
        return datetime.combine(day(self.day), time(0, 7), UTC) + timedelta(hours=self.hour)


def daily(days: int) -> list[Moment]:
    return [Moment(number, SCHEDULED_HOUR) for number in range(days)]


def hourly(days: int, follows_changes: bool, every_hour: bool) -> list[Moment]:
    """Runs that differ only in how far today's intraday shard has grown are sampled once, at their mean hour.

    The first run after midnight, when a day becomes final, is never sampled. Nor is the first after each change,
    for a side that follows changes.
    """
    moments = []
    for number in range(days):
        eventful = {0, DAILY_HOUR, *[REWRITE_HOUR] * bool(rewritten_on(number))} if follows_changes else {0}
        single = set(range(24)) if every_hour else eventful
        moments += [Moment(number, hour) for hour in single]
        for hours in (set(range(DAILY_HOUR)) - single, set(range(DAILY_HOUR, 24)) - single):
            moments += [Moment(number, mean(hours), len(hours))] if hours else []
    return sorted(moments, key=lambda moment: moment.at)


@dataclass
class Export:
    """Writes the history at once, and the rest as `advance` reaches it."""

    engine: object
    bq: Sandbox
    streaming: bool
    now: datetime = Moment(0, -1).at
    changed: set[str] = field(default_factory=set)
    """The shards written since the last `advance`."""

    def __post_init__(self):
        self.sample = SampleExport(self.bq.client, self.bq.dataset, EVENTS_PER_DAY)
        self.engine.set_clock(self.now - timedelta(hours=1))
        for number in range(-HISTORY_DAYS, -1):
            self.sample.write(day(number))
        if self.streaming:
            self.sample.write(day(-1), "intraday", until=self.now.time())
        self.engine.set_clock(self.now)

    def advance(self, moment: Moment) -> None:
        self.changed = set()
        for number in range((self.now.date() - FIRST_DAY).days, moment.day + 1):
            if self.streaming and self._passes(Moment(number, 0), moment):
                self.changed.add(self.sample.write(day(number - 1), "intraday"))
            if self._passes(Moment(number, REWRITE_HOUR), moment):
                self.changed.update(self.sample.write(day(old), late=True) for old in rewritten_on(number))
            if number - 1 != NEVER_EXPORTED and self._passes(Moment(number, DAILY_HOUR), moment):
                self.changed.add(self.sample.write(day(number - 1)))
                self.sample.drop(day(number - 1), "intraday")
                self.changed.discard(str(self.sample.shard(day(number - 1), "intraday")))
        if self.streaming:
            self.engine.set_clock(moment.at - timedelta(minutes=1))
            self.changed.add(self.sample.write(day(moment.day), "intraday", until=moment.at.time()))
        self.now = moment.at
        self.engine.set_clock(self.now)

    def _passes(self, change: Moment, moment: Moment) -> bool:
        """Whether the change falls in this step. If so the clock is set to it, a little before that hour's run."""
        if not self.now < change.at <= moment.at:
            return False
        self.engine.set_clock(change.at - timedelta(minutes=7))
        return True

    def size(self, shard: str) -> int:
        return self.bq.job(f"SELECT * FROM `{shard}`", dry_run=True).total_bytes_processed
