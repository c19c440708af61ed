"""A small table to test refresh_table on: the total of each customer's orders."""

from bqtools.sql import literal
from tests.support.flows import day

TOTALS = "SELECT customer, SUM(amount) AS total FROM orders GROUP BY customer"


def why(result) -> str | None:
    [reason] = [entry["reason"] for entry in result["reasons"] if entry["date"] is None] or [None]
    return reason


def codes(result) -> list[str]:
    return [finding["code"] for finding in result["findings"]]


class Totals:
    """Orders are (day number, customer, amount). In the SQL given to it, `~` stands for the dataset."""

    def __init__(self, bq, select=TOTALS, name="totals", layout="PARTITION BY day"):
        self.bq = bq
        self.orders, self.destination, self.transform = bq.id("orders"), bq.id(name), bq.id(f"{name}_transform")
        self.options = {"lookups": [self.orders]}
        self.query(f"CREATE TABLE IF NOT EXISTS `~.orders` (day DATE, customer STRING, amount INT64) {layout}")
        self.define(select)

    def query(self, sql):
        return self.bq.query(sql.replace("~", self.bq.dataset))

    def add(self, *orders):
        rows = ", ".join(f"({literal(day(number))}, '{customer}', {amount})" for number, customer, amount in orders)
        self.query(f"INSERT INTO `~.orders` VALUES {rows}")
        return self

    def define(self, select):
        select = select.replace("FROM orders", "FROM `~.orders`")
        self.query(f"CREATE OR REPLACE TABLE FUNCTION `{self.transform}`() AS (\n{select}\n)")
        return self

    def assertion(self, condition, name="check"):
        select = f"SELECT * FROM `{self.destination}` WHERE {condition}"
        self.query(f"CREATE OR REPLACE TABLE FUNCTION `~.{name}`() AS ({select})")
        return self.bq.id(name)

    def call(self, procedure, *arguments):
        listed = ", ".join(map(literal, [self.transform, self.destination, *arguments]))
        [row] = self.bq.query(f"CALL `{self.bq.library}.{procedure}`({listed})")
        return row

    def run(self, table=None, **options):
        return self.call("refresh_table", {**self.options, **options} or None, table)

    def check(self, **options):
        return self.call("check_view", {**self.options, **options})

    def rows(self, where="TRUE"):
        return sorted(tuple(row.values()) for row in self.query(f"SELECT * FROM `{self.destination}` WHERE {where}"))

    def table(self):
        return self.bq.client.get_table(self.destination)

    def log(self):
        return self.query("SELECT * FROM `~.bqtools_runs` ORDER BY started_at")
