"""A flow that joins its rows to a lookup of names."""

from bqtools.sql import literal
from tests.support.flows import Flow, day

NAMES = {1: "one", 2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}


class NamingFlow(Flow):
    """Gives each `n` its name. Day 1 holds 1 and 2, day 2 holds 3 and 4, and day 3 holds 5 and 6."""

    def __init__(self, bq, name="l.name", join="LEFT JOIN", read="names"):
        super().__init__(bq, sharded=False)
        self.lookup = bq.id("names")
        self.put({1: [1, 2], 2: [3, 4], 3: [5, 6]}).load(NAMES)
        if read != "names":
            bq.query(f"CREATE VIEW `{bq.id(read)}` AS SELECT * FROM `{self.lookup}`")
        self.define(f"SELECT day, n, {name} AS name FROM source {join} `{bq.id(read)}` AS l USING (n)")

    def load(self, names, comment=""):
        rows = ", ".join(f"({n}, {literal(name)})" for n, name in names.items())
        self.bq.query(f"""CREATE OR REPLACE TABLE `{self.lookup}` AS
            SELECT *, {literal(comment)} AS comment FROM UNNEST(ARRAY<STRUCT<n INT64, name STRING>>[{rows}])""")
        return self

    def watch(self, **keys):
        self.carry({"lookups": [{"table": self.lookup, **keys}]})
        return self

    def names(self):
        rows = self.bq.query(f"SELECT n, name FROM `{self.destination}` WHERE day >= {literal(day(0))}")
        return {row["n"]: row["name"] for row in rows}
