"""The embedded engine's own speed, in CPU seconds."""

import time
from datetime import date, timedelta

from bqtools.local import Engine

SHARDS = 3650
PARTITIONS = 10_000


def run(engine) -> list[tuple[str, str]]:
    client, figures = engine.client("bench-engine"), []
    client.create_dataset("d")

    def measure(case, sql):
        start = time.process_time()
        client.query_and_wait(sql)
        figures.append((case, f"{time.process_time() - start:.3f} s"))

    client.query_and_wait("SELECT 0")
    measure("one query", "SELECT 1")
    measure("a loop of 1,000 turns", "DECLARE i INT64 DEFAULT 0; WHILE i < 1000 DO SET i = i + 1; END WHILE")
    days = [date(2015, 1, 1) + timedelta(offset) for offset in range(SHARDS)]
    measure("create 3,650 shards", "".join(f"CREATE TABLE d.e_{day:%Y%m%d} AS SELECT 1 AS x;" for day in days))
    measure("__TABLES__ of 3,650 shards, first read", "SELECT SUM(size_bytes) FROM d.__TABLES__")
    measure("__TABLES__ of 3,650 shards", "SELECT SUM(row_count) FROM d.__TABLES__")
    measure("wildcard, 1 of 3,650 shards", "SELECT SUM(x) FROM `d.e_*` WHERE _TABLE_SUFFIX = '20200101'")
    measure("wildcard, all 3,650 shards", "SELECT SUM(x) FROM `d.e_*`")
    measure(
        "write 10,000 partitions",
        f"""CREATE TABLE d.t (day DATE) PARTITION BY day;
        INSERT d.t SELECT DATE '1995-01-01' + n FROM UNNEST(GENERATE_ARRAY(1, {PARTITIONS})) AS n""",
    )
    measure("PARTITIONS of 10,000", "SELECT COUNT(*) FROM d.INFORMATION_SCHEMA.PARTITIONS WHERE table_name = 't'")
    client.delete_dataset("d", delete_contents=True)
    return figures


if __name__ == "__main__":
    with Engine() as engine:
        for case, figure in run(engine):
            print(f"{case}: {figure}")
