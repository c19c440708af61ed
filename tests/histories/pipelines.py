"""The flows of a history. A transform lists the ids of the rows that it read, so that even a total can be traced."""

from collections import defaultdict
from datetime import date, timedelta

from google.api_core.exceptions import BadRequest

from tests.histories.oracle import Content, Oracle, Run
from tests.support.flows import Flow

SETTLE_DAYS = 3


class Pipeline:
    """One flow and its oracle."""

    def __init__(self, bq, name, source_id, oracle: Oracle):
        self.bq, self.name, self.oracle = bq, name, oracle
        self.flow = Flow(bq, name=name)
        self.source_id = source_id
        self.doubts = set()
        self.has_run = False
        self.options = {}

    def run(self, **options) -> tuple[Run, str | None]:
        """The run, and its error if it raised one."""
        self.has_run, error = True, None
        try:
            result = self.bq.run_flow(
                self.source_id, self.flow.transform, self.flow.destination, self.options | options
            )
        except BadRequest as raised:
            error = raised.message
            result = [row for row in self.flow.log() if row["destination_id"] == self.flow.destination][-1]
        reasons = {entry["date"]: entry["reason"] for entry in result["reasons"]}
        return Run(reasons, result["findings"], options.get("decision")), error

    def table(self) -> dict[date, Content]:
        ids, stamps = defaultdict(list), defaultdict(set)
        for row in self.bq.query(f"SELECT day, ids, stamp FROM `{self.flow.destination}`"):
            ids[row["day"]] += map(int, row["ids"].split(","))
            stamps[row["day"]].add(row["stamp"])
        return {day: Content(tuple(sorted(ids[day])), frozenset(stamps[day])) for day in ids}


class Head(Pipeline):
    """Reads the sources. Its stamp shows the transform's edition, an undeclared lookup, and whether a date is final."""

    def __init__(self, bq, plot, sources, oracle):
        super().__init__(bq, "out", sources[0].id, oracle)
        self.plot, self.sources = plot, sources
        self.edition = self.rate = 0
        self.options |= {
            "additional_sources": [source.id for source in sources[1:]],
            "lookback_days": plot.lookback,
            "lookahead_days": plot.lookahead,
        }
        if staging := [source.id for source in sources if source.name in oracle.staging]:
            self.options["allow_history_loss"] = staging
        if plot.settles:
            self.options["settle_after_days"] = SETTLE_DAYS
        if "bad row" in plot.events:
            self.options["assertions"] = [bq.id("check")]
        self.define()

    def define(self):
        self.change_lookup()
        self.edit_transform()

    def change_lookup(self):
        self.rate += 1
        self.bq.query(f"CREATE OR REPLACE TABLE `{self.bq.id('rates')}` AS SELECT {self.rate} AS rate")

    def windowed_sql(self) -> str:
        """A WITH clause whose `windowed` has, for each day of the range, the ids in that day's window."""
        back, ahead = f"INTERVAL {self.plot.lookback} DAY", f"INTERVAL {self.plot.lookahead} DAY"
        reads = (
            source.read_sql(f"DATE_SUB(start_date, {back})", f"DATE_ADD(end_date, {ahead})") for source in self.sources
        )
        return f"""
            WITH source AS ({" UNION ALL ".join(f"({read})" for read in reads)}),
            windowed AS (
              SELECT output_day AS day, CAST(id AS STRING) AS id
              FROM source, UNNEST(GENERATE_DATE_ARRAY(DATE_SUB(day, {ahead}), DATE_ADD(day, {back}))) AS output_day
              WHERE output_day BETWEEN start_date AND end_date
            )"""

    def edit_transform(self):
        self.edition += 1
        is_final = f"DATE_DIFF(CURRENT_DATE(), day, DAY) > {SETTLE_DAYS}" if self.plot.settles else "FALSE"
        ids, grouping = ("STRING_AGG(id)", "GROUP BY day") if self.plot.aggregates else ("id", "")
        self.flow.function(
            self.flow.transform,
            f"""{self.windowed_sql()}
            SELECT day, ids, FORMAT('{self.edition} %d %d', rate, IF({is_final}, 1, 0)) AS stamp
            FROM (SELECT day, {ids} AS ids FROM windowed {grouping}), `{self.bq.id("rates")}`""",
        )

    def create_table(self, first, last):
        """Build the destination as another tool would."""
        self.bq.query(
            f"CREATE TABLE `{self.flow.destination}` PARTITION BY day AS "
            f"SELECT * FROM `{self.flow.transform}`(DATE '{first}', DATE '{last}')"
        )
        self.oracle.adopt(self.table())

    def rebuild(self, today, stored_days) -> dict[date, Content]:
        """A full rebuild in Python. A look back makes no date beyond the newest rows."""
        offsets = [timedelta(offset) for offset in range(-self.plot.lookback, self.plot.lookahead + 1)]
        days = {day for source in self.sources for day in source.days()}
        newest = max((day for day in days if day <= today), default=date.min)
        ahead = {day - offset for day in days for offset in offsets if offset.days >= 0}
        between = {
            day - offset for day in days for offset in offsets if today.year == day.year and day - offset <= newest
        }
        found = {}
        for day in ahead | between | set(stored_days):
            ids = sorted(row.id for source in self.sources for offset in offsets for row in source.rows(day + offset))
            is_final = self.plot.settles and (today - day).days > SETTLE_DAYS
            found[day] = Content(tuple(ids), frozenset([f"{self.edition} {self.rate} {is_final:d}"] if ids else []))
        return found


class Tail(Pipeline):
    """Sums up the head's destination, to one row a date."""

    def __init__(self, bq, head, oracle):
        super().__init__(bq, "total", head.flow.destination, oracle)
        self.head = head

    def define(self):
        self.flow.function(
            self.flow.transform,
            f"""SELECT day, STRING_AGG(ids) AS ids, stamp FROM `{self.source_id}`
            WHERE day BETWEEN start_date AND end_date GROUP BY day, stamp""",
        )

    def rebuild(self, today, stored_days) -> dict[date, Content]:
        return dict.fromkeys(stored_days, Content()) | self.head.oracle.table
