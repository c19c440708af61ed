"""Calls prepare_destination and create_successor on a table `old`, as a run would."""

from bqtools.library.templates import environment
from bqtools.sql import literal
from tests.support.flows import day, days

LAYOUT = environment().get_template("library/types.sql").module.layout
LOCK = environment().get_template("library/types.sql").module.lock


def rows_sql(rows: dict) -> str:
    """{day number or None: the other columns} as a query."""
    dates = {number: literal(day(number)) if number else "CAST(NULL AS DATE)" for number in rows}
    return " UNION ALL ".join(f"SELECT {dates[number]} AS day, {columns}" for number, columns in rows.items())


def dates_sql(numbers) -> str:
    return "NULL" if numbers is None else f"ARRAY<DATE>[{', '.join(map(literal, days(*numbers)))}]"


class Tables:
    def __init__(self, bq):
        self.bq, self.old, self.new = bq, bq.id("old"), bq.id("bqtools_new_old")

    def create(self, rows: dict | str, layout="PARTITION BY day"):
        self.bq.query(f"DROP TABLE IF EXISTS `{self.old}`")
        self.bq.query(f"CREATE TABLE `{self.old}` {layout} AS {rows if isinstance(rows, str) else rows_sql(rows)}")
        return self

    def define(self, rows: dict | str):
        select = rows if isinstance(rows, str) else rows_sql(rows)
        self.bq.query(f"CREATE OR REPLACE TABLE FUNCTION `{self.bq.id('f')}`(a DATE, b DATE) AS ({select})")
        return self

    def prepare_sql(self, is_full=False, policy="extend", dates=(), options=None) -> str:
        return f"""
            DECLARE v_existing, v_layout {LAYOUT};
            DECLARE v_swap BOOL;
            CALL {self.bq.routine("prepare_destination")}(
              '{self.bq.id("f")}', '{self.old}', TRUE, {is_full}, '{policy}', {literal(options)}, {dates_sql(dates)},
              v_existing, v_layout, v_swap);"""

    def insert_sql(self, table) -> str:
        return f"""EXECUTE IMMEDIATE FORMAT(
            'INSERT INTO `{table}` (`%s`%s) SELECT `%s`%s FROM `{self.bq.id("f")}`(NULL, NULL) AS bqtools_row',
            v_layout.date_column, v_layout.insert_names, v_layout.date_column, v_layout.insert_values);"""

    def insert(self, **arguments):
        """Add the transform's rows to the old table."""
        self.bq.query(self.prepare_sql(**arguments) + self.insert_sql(self.old))

    def needs_swap(self, *dates, options=None) -> bool:
        return self.bq.value(self.prepare_sql(True, dates=dates, options=options) + "SELECT v_swap")

    def succeed_sql(self, *replaced, keeps=None, allows_loss=False, options=None) -> str:
        lease = f"{LOCK}('{self.bq.id('bqtools_state_old')}', 'a test', NULL, FALSE, 60, NULL)"
        return f"""{self.prepare_sql(True, dates=replaced, options=options)}
            CALL {self.bq.routine("ensure_state")}('{self.old}', FALSE, NULL);
            CALL {self.bq.routine("create_successor")}(
              '{self.old}', {lease}, TRUE, v_existing, v_layout, {literal(options)}, {dates_sql(replaced)},
              {dates_sql(keeps)}, {allows_loss});
            {self.insert_sql(self.new)}"""

    def succeed(self, *replaced, **arguments):
        """Create the successor and add the transform's rows to it."""
        return self.bq.job(self.succeed_sql(*replaced, **arguments))

    def read(self, table) -> dict:
        """{day number or None: the other columns}, for a table with one row a day."""
        rows = [dict(row) for row in self.bq.client.list_rows(table)]
        found = {(one := row.pop("day")) and one.toordinal() - day(0).toordinal(): row for row in rows}
        assert len(found) == len(rows)
        return found

    def names(self) -> list[str]:
        return sorted(table.table_id for table in self.bq.client.list_tables(self.bq.dataset))
