"""What happens to a source between two runs: rows arrive, retention takes some, and people change others."""

from datetime import UTC, date, datetime, time, timedelta

from tests.histories.sources import DAILY, FRESH, INTRADAY, Row, Source

STRAY_DAYS = {"stray old row": date(1999, 1, 1), "stray future row": date(2099, 1, 1)}
DAY = timedelta(1)
TINY_DAY_REFILLED = "retention of a tiny day, then late rows"


class Feed:
    """Plays steps on one source. Between two runs, each step takes days that no other has taken."""

    def __init__(self, source: Source, habits, first_day, random, tell):
        self.source, self.habits, self.random, self.tell = source, habits, random, tell
        self.next_day = first_day
        self.coming: list[Row] = []
        self.taken: set[date] = set()
        self.thinned: set[date] = set()
        self.revived: set[date] = set()
        self.sizes: dict[date, int] = {}
        self.nights = 0
        self.dropped_until = first_day
        self.now = None

    def new_row(self, day, hour=None, sign=1) -> Row:
        hour = self.random.randrange(24) if hour is None else hour
        return Row(sign * next(self.source.ledger.ids), datetime.combine(day, time(hour), UTC))

    def regular_days(self) -> list[date]:
        return [day for day in self.source.days() if day not in STRAY_DAYS.values()]

    def oldest_day(self) -> date:
        """Strays aside, and late rows on days that retention had emptied."""
        return min(set(self.regular_days()) - self.revived, default=self.now.date())

    def note(self, step, days=()):
        """Put a step in the story, with the rows that its days had at the last run and have now."""
        counts = [f"{day} {self.sizes.get(day, 0)}>{len(self.source.rows(day))}" for day in days]
        self.tell(step, f"{self.source.name}: {', '.join(counts)}")

    def pass_time(self, now):
        self.now, self.taken = now, set()
        self.sizes = {day: len(self.source.rows(day)) for day in self.source.days()}
        while self.next_day <= now.date():
            size = round(self.habits.rows_a_day * self.random.uniform(0.8, 1.2))
            self.coming += [self.new_row(self.next_day) for _ in range(size)]
            self.next_day += DAY
        self._hand_over()
        edge = now if self.habits.is_live else now.replace(hour=0, minute=0)
        arrived = [row for row in self.coming if row.moment < edge]
        self.coming = [row for row in self.coming if row.moment >= edge]
        for row in arrived:
            self.source.add([row], self._kind_of_shard(row.moment.date()))
        self.note("new days", sorted({row.moment.date() for row in arrived}))
        self.stream()

    def _kind_of_shard(self, day):
        if not (self.source.is_sharded and self.habits.is_live):
            return DAILY
        return {0: INTRADAY, 1: FRESH}.get((self.now.date() - day).days, DAILY)

    def _hand_over(self):
        """A better shard takes a worse one's rows, less one that it corrects."""
        for day, kind in sorted(self.source.parts):
            if kind not in (DAILY, better := self._kind_of_shard(day)):
                rows = sorted(self.source.parts.pop((day, kind)))
                self.source.add([*rows, self.new_row(day)], better)
                self.source.delete(rows[:1], "better shard")
                self.note("better shard", [day])

    def stream(self):
        if self._kind_of_shard(self.now.date()) == INTRADAY:
            self.source.add([self.new_row(self.now.date(), self.now.hour)], INTRADAY)
            self.note("streamed row")

    def apply_retention(self):
        step, before = self.habits.retention, {day: self.source.rows(day) for day in self.source.days()}
        RETENTION[step](self, step)
        cut = [day for day, rows in before.items() if rows != self.source.rows(day)]
        if cut:
            self.note(step, cut)
        # People change the days that retention has cut too, but at another time.
        self.taken.update(cut)

    def _retire_before(self, edge, step):
        days = self.regular_days() if self.habits.spares_strays else self.source.days()
        self.source.retire([row for day in days for row in self.source.rows(day) if row.moment < edge], step)

    def _oldest_kept_moment(self):
        return self.now - timedelta(self.habits.keep_days)

    def keep_all(self, step):
        pass

    def expire(self, step):
        self.source.expire(self.habits.keep_days, self.now, step)

    def delete_days(self, step):
        self._retire_before(self._oldest_kept_moment().replace(hour=0, minute=0), step)

    def delete_hours(self, step):
        self._retire_before(self._oldest_kept_moment(), step)

    def drop_nightly(self, step):
        """Each night drops one date by name, so the date of a night that is missed stays for good."""
        while self.dropped_until < self._oldest_kept_moment().date():
            self.nights += 1
            if not ("missed" in step and self.nights == 3):
                self.source.retire(self.source.rows(self.dropped_until), step)
            self.dropped_until += DAY

    def thin(self, step):
        share = 0.2 if "fifth" in step else 0.67
        for day in self.regular_days():
            if day < self._oldest_kept_moment().date() and day not in self.thinned:
                self.thinned.add(day)
                rows = self.source.rows(day)
                self.source.retire(rows[max(1, round(len(rows) * share)) :], step)

    def _take(self, count, recent=False, adjacent=False) -> list[date]:
        oldest = self.now.date() - 2 * DAY if recent else date.min
        free = [
            day
            for day in self.regular_days()
            if oldest <= day < self.now.date() and day not in self.taken and (day, DAILY) in self.source.parts
        ]
        # A wildcard that matches no shard is an error, so one day stays.
        count = max(0, min(count, len(free), len(self.regular_days()) - self.source.is_sharded))
        start = self.random.randint(0, len(free) - count)
        days = free[start : start + count] if adjacent else sorted(self.random.sample(free, count))
        self.taken.update(days)
        return days

    def change(self, step, recent=False):
        if days := CHANGES[step](self, step, recent):
            self.note(step, days)

    def add_late_rows(self, step, recent):
        days = self._take(1, recent)
        self.source.add(self.new_row(day) for day in days for _ in range(self.random.randint(1, 2)))
        return days

    def add_row_to_a_retired_day(self, step, recent):
        retired = {removal.day for removal in self.source.ledger.retired.values() if removal.source == self.source.name}
        free = sorted(retired - self.taken - set(STRAY_DAYS.values()))
        if not free or self.source.expires:
            return []
        day = self.random.choice(free)
        if not self.source.rows(day):
            self.revived.add(day)
        self.taken.add(day)
        self._add_late_row(day)
        return [day]

    def _add_late_row(self, day):
        """Where retention took only a few rows, late ones can pass for a reload, so such a day is counted apart."""
        self.source.add([self.new_row(day)])
        retired = self.source.ledger.retired
        ids = [id_ for id_, removal in retired.items() if (removal.source, removal.day) == (self.source.name, day)]
        if len(ids) <= 4:
            retired.update({id_: retired[id_]._replace(step=TINY_DAY_REFILLED) for id_ in ids})

    def rewrite(self, step, recent):
        """The row count stays."""
        days = self._take(1, recent)
        for day in days:
            wrong = self.source.rows(day)[::2]
            self.source.delete(wrong, step)
            self.source.add(self.new_row(day, row.moment.hour) for row in wrong)
        return days

    def add_stray(self, step, recent):
        if STRAY_DAYS[step] in self.taken or (step == "stray old row" and self.source.expires):
            return []
        self._add_late_row(STRAY_DAYS[step])
        return [STRAY_DAYS[step]]

    def _delete_share(self, days, share, step):
        for day in days:
            rows = self.source.rows(day)
            self.source.delete(self.random.sample(rows, max(1, int(len(rows) * share))), step)
        return days

    def delete_a_few_rows(self, step, recent):
        return self._delete_share(self._take(3), 0.05, step)

    def delete_most_of_a_date(self, step, recent):
        return self._delete_share(self._take(1), 0.8, step)

    def delete_a_date(self, step, recent):
        return self._delete_share(self._take(1), 1, step)

    def delete_several_dates(self, step, recent):
        return self._delete_share(self._take(3, adjacent=True), 1, step)

    def reload_smaller(self, step, recent):
        self.source.truncate()
        return self._delete_share(self._take(99), self.random.choice([0.25, 0.7]), step)

    def add_bad_row(self) -> list[Row]:
        """A row with a negative id, which the flow's assertion refuses."""
        rows = [self.new_row(day, sign=-1) for day in self._take(1, recent=True)]
        self.source.add(rows)
        if rows:
            self.note("bad row", [rows[0].moment.date()])
        return rows

    def mend(self, bad_rows):
        for row in bad_rows:
            if row in self.source.rows(day := row.moment.date()):
                self.source.delete([row], "mended row")
                self.source.add([self.new_row(day, row.moment.hour)])
                self.taken.add(day)
                self.note("mended row", [day])


RETENTION = {
    "no retention": Feed.keep_all,
    "daily expiry": Feed.expire,
    "hourly expiry": Feed.expire,
    "DELETE of days": Feed.delete_days,
    "DELETE of hours": Feed.delete_hours,
    "DELETE of hours, one day kept": Feed.delete_hours,
    "nightly drop": Feed.drop_nightly,
    "nightly drop, one missed": Feed.drop_nightly,
    "thinning to a fifth": Feed.thin,
    "thinning to two thirds": Feed.thin,
}
ADDITIONS = {
    "late rows": Feed.add_late_rows,
    "rewrite": Feed.rewrite,
    "late row on a retired day": Feed.add_row_to_a_retired_day,
    "stray old row": Feed.add_stray,
    "stray future row": Feed.add_stray,
}
DELETIONS = {
    "delete a few rows": Feed.delete_a_few_rows,
    "delete most of a date": Feed.delete_most_of_a_date,
    "delete a date": Feed.delete_a_date,
    "delete several dates": Feed.delete_several_dates,
    "reload smaller": Feed.reload_smaller,
}
CHANGES = ADDITIONS | DELETIONS
