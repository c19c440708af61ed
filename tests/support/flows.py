"""A small flow to test run_flow on: rows of (day, n) in shards or partitions, copied into a destination."""

from contextlib import contextmanager
from datetime import date, timedelta

from bqtools.sql import literal


def day(number: int) -> date:
    """Day 1 is 2024-01-01."""
    return date(2023, 12, 31) + timedelta(number)


def days(*numbers: int) -> list[date]:
    return [day(number) for number in numbers]


def reasons(result: dict) -> dict[int, str]:
    return {(entry["date"] - day(0)).days: entry["reason"] for entry in result["reasons"]}


def found(result: dict) -> dict[str, list[int]]:
    """The findings of a result or a log row: for each code, its days by number."""
    days_by_code = {}
    for finding in result["findings"]:
        numbers = days_by_code.setdefault(finding["code"], [])
        for each in finding["ranges"]:
            numbers += range((each["start_date"] - day(0)).days, (each["end_date"] - day(0)).days + 1)
    return {code: sorted(numbers) for code, numbers in days_by_code.items()}


def rows_sql(number: int, values) -> str:
    return f"SELECT {literal(day(number))} AS day, n FROM UNNEST(ARRAY<INT64>{list(values)}) AS n"


class Flow:
    """Copies `src_*`, or the partitioned table `src`, or another flow's destination. Days are given by number."""

    def __init__(self, bq, sharded=True, name="out", upstream=None):
        self.bq = bq
        self.sharded = sharded and not upstream
        self.source = upstream.destination if upstream else bq.id("src_" if sharded else "src")
        self.transform = bq.id(f"{name}_transform")
        self.destination = bq.id(name)
        self.state = bq.id(f"bqtools_state_{name}")
        self._is_defined = False
        if not sharded:
            bq.query(f"CREATE TABLE IF NOT EXISTS `{self.source}` (day DATE, n INT64) PARTITION BY day")

    def shard(self, number, kind=""):
        return f"{self.source}{kind and kind + '_'}{day(number):%Y%m%d}"

    def put(self, contents: dict, kind=""):
        """Write or rewrite source days: {day number: values}."""
        if self.sharded:
            script = [
                f"CREATE OR REPLACE TABLE `{self.shard(number, kind)}` AS {rows_sql(number, values)}"
                for number, values in contents.items()
            ]
        else:
            rows = " UNION ALL ".join(rows_sql(*item) for item in contents.items())
            script = [
                f"DELETE FROM `{self.source}` WHERE day IN UNNEST({literal(days(*contents))})",
                f"INSERT INTO `{self.source}` (day, n) {rows}",
            ]
        self.bq.query(";\n".join(script))
        return self

    def drop(self, *numbers, kind=""):
        if self.sharded:
            self.bq.query(";".join(f"DROP TABLE `{self.shard(number, kind)}`" for number in numbers))
        else:
            self.put(dict.fromkeys(numbers, ()))
        return self

    def read(self, lookback=0, lookahead=0) -> str:
        """A query for the source's rows in a window around the two dates, from each day's best shard with rows."""
        first, last = f"DATE_SUB(start_date, INTERVAL {lookback} DAY)", f"DATE_ADD(end_date, INTERVAL {lookahead} DAY)"
        if not self.sharded:
            return f"SELECT day, n FROM `{self.source}` WHERE day BETWEEN {first} AND {last}"
        return f"""
            SELECT day, n FROM `{self.source}*`
            WHERE RIGHT(_TABLE_SUFFIX, 8) BETWEEN FORMAT_DATE('%Y%m%d', {first}) AND FORMAT_DATE('%Y%m%d', {last})
            QUALIFY LENGTH(_TABLE_SUFFIX) = MIN(LENGTH(_TABLE_SUFFIX)) OVER (PARTITION BY day)"""

    def function(self, function_id, select):
        self.bq.query(f"CREATE OR REPLACE TABLE FUNCTION `{function_id}`(start_date DATE, end_date DATE) AS ({select})")
        return function_id

    def define(self, select="SELECT day, n FROM source", **window):
        """Create the transform. `source` in the query stands for the source's rows."""
        self.function(self.transform, f"WITH source AS ({self.read(**window)}) {select}")
        self._is_defined = True
        return self

    def define_window(self, lookback, lookahead):
        """A transform that gives each day the values of every day in its window."""
        select = f"""
            SELECT output_day AS day, n
            FROM source, UNNEST(GENERATE_DATE_ARRAY(
              DATE_SUB(day, INTERVAL {lookahead} DAY), DATE_ADD(day, INTERVAL {lookback} DAY))) AS output_day
            WHERE output_day BETWEEN start_date AND end_date"""
        return self.define(select, lookback=lookback, lookahead=lookahead)

    def carry(self, execution_options=None, destination_table_options=None):
        carried = {"execution_options": execution_options, "destination_table_options": destination_table_options}
        self.bq.query(f"CREATE OR REPLACE FUNCTION `{self.transform}_options`() RETURNS JSON AS ({literal(carried)})")

    def assertion(self, condition, columns="day, n", name="check"):
        """An assertion that returns the destination's rows that meet the condition."""
        where = f"day BETWEEN start_date AND end_date AND {condition}"
        return self.function(self.bq.id(name), f"SELECT {columns} FROM `{self.destination}` WHERE {where}")

    def run(self, mode=None, table=None, **options) -> dict:
        if not self._is_defined:
            self.define()
        options = {"execution_mode": mode, **options} if mode else options
        return self.bq.run_flow(self.source, self.transform, self.destination, options or None, table)

    def run_range(self, first, last, **options) -> dict:
        return self.run("date_range", start_date=day(first), end_date=day(last), **options)

    def rows(self) -> dict[int, list]:
        """The destination as {day number: sorted values}."""
        found = {}
        for row in self.bq.query(
            f"SELECT day, n FROM `{self.destination}` WHERE day > DATE '1900-01-01' ORDER BY 1, 2"
        ):
            found.setdefault((row["day"] - day(0)).days, []).append(row["n"])
        return found

    def table(self):
        return self.bq.client.get_table(self.destination)

    def own_tables(self) -> list[str]:
        """The dataset's tables, other than the source."""
        names = (table.table_id for table in self.bq.client.list_tables(self.bq.dataset))
        return sorted(name for name in names if not name.startswith("src"))

    def log(self) -> list[dict]:
        return self.bq.query(f"SELECT * FROM `{self.bq.id('bqtools_runs')}` ORDER BY started_at")


@contextmanager
def observing(engine, observer):
    engine.observers.append(observer)
    try:
        yield
    finally:
        engine.observers.remove(observer)


@contextmanager
def statements(engine):
    """Collects the statements that the engine runs, without the scripting expressions."""
    seen = []
    with observing(engine, lambda step: step.kind == "expression" or seen.append(step)):
        yield seen
