"""Two ways to keep one table up to date with the same transform and the same assertion."""

from datetime import date, timedelta

from bqtools.ga4.events import Ga4Events
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext, transform_routines
from tests.benchmarks.cost_timeline import HISTORY_DAYS, day
from tests.support.sandbox import Sandbox


class Side:
    follows_changes: bool

    def __init__(self, bq: Sandbox):
        self.bq = bq
        self.source, self.table = (ResourceId.parse(bq.id(name)) for name in ("events_", "clean"))
        compiled = Ga4Events().compile(FlowContext(bq.library, self.source, self.table))
        transform, options, assertion = transform_routines(compiled, self.table)
        self.transform, self.assertion = transform.id, assertion.id
        bq.deploy([transform, options])
        bq.query(f"CALL {bq.routine('create_destination')}('{self.transform}', '{self.table}', NULL)")
        bq.deploy([assertion])

    def build(self, today: date) -> None:
        self.run(today)

    def run(self, today: date) -> str:
        """Do one scheduled run, and say why it wrote what it wrote."""
        raise NotImplementedError

    def wrong_days(self, today: date) -> list[str]:
        """The dates that differ from a full rebuild."""

        def fingerprints(rows):
            found = self.bq.query(f"""
                SELECT event_date, TO_HEX(MD5(TO_JSON_STRING(t))) AS fingerprint
                FROM (SELECT * EXCEPT (row_inserted_timestamp) FROM {rows}) AS t""")
            return {(str(row["event_date"]), row["fingerprint"]) for row in found}

        rebuilt = fingerprints(f"`{self.transform}`(DATE '{day(-HISTORY_DAYS)}', DATE '{today}')")
        return sorted({event_date for event_date, _ in rebuilt ^ fingerprints(f"`{self.table}`")})


class RunFlow(Side):
    """The bare CALL."""

    follows_changes = True

    def run(self, today):
        result = self.bq.run_flow(self.source, self.transform, self.table)
        return " + ".join(sorted({entry["reason"] for entry in result["reasons"]})) or "nothing new"


class FixedWindow(Side):
    """ga4-export-fixer 0.9.0: replace every day after the last final one, then check the last five days and today."""

    follows_changes = False

    def build(self, today):
        self._replace(day(-HISTORY_DAYS), today)

    def run(self, today):
        bq, dataset = self.bq, self.table.dataset_id
        newest = bq.value(f"""
            SELECT MAX(SAFE.PARSE_DATE('%Y%m%d', partition_id)) FROM `{dataset}`.INFORMATION_SCHEMA.PARTITIONS
            WHERE table_name = '{self.table.name}'""")
        start = bq.value(
            f"""SELECT COALESCE(DATE_ADD(MAX(IF(is_final, event_date, NULL)), INTERVAL 1 DAY), MIN(event_date))
                FROM (SELECT event_date, LOGICAL_AND(data_is_final) AS is_final FROM `{self.table}`
                      WHERE event_date > DATE_SUB(@newest, INTERVAL 10 DAY) GROUP BY event_date)""",
            newest=newest,
        )
        # It looks up where intraday shards start. Our transform needs no such date, but the look-up is billed.
        bq.query(f"SELECT MIN(table_name) FROM `{dataset}`.INFORMATION_SCHEMA.TABLES")
        self._replace(start, today)
        bq.query(f"SELECT * FROM `{self.assertion}`(@first, @last)", first=today - timedelta(5), last=today)
        return "window"

    def _replace(self, first, last):
        dates = {"first": first, "last": last}
        self.bq.query(f"DELETE FROM `{self.table}` WHERE event_date BETWEEN @first AND @last", **dates)
        self.bq.query(f"INSERT INTO `{self.table}` SELECT * FROM `{self.transform}`(@first, @last)", **dates)
