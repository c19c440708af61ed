"""refresh_table and check_view through CALL, on a small and a large input: time, child jobs and modelled bytes.

python -m tests.benchmarks.bench_table [ROWS ...]
"""

import sys

from bqtools.library.routines import render_library
from bqtools.local import Engine
from tests.benchmarks.jobs import measure
from tests.sql_templates.library.whole.support import Totals
from tests.support.sandbox import Sandbox

SIZES = (1_000, 1_000_000)


def cases(bq, count):
    """The name of each case, what must happen before it, and the call."""
    totals, view = Totals(bq), Totals(bq, name="seen")
    totals.query(f"""
        INSERT INTO `~.orders`
        SELECT DATE '2024-01-01' + MOD(n, 30), CAST(MOD(n, 500) AS STRING), n
        FROM UNNEST(GENERATE_ARRAY(1, {count})) AS n""")
    yield "refresh_table, first build", totals.run
    yield "refresh_table, idle", totals.run
    totals.add((30, "1", 1))
    yield "refresh_table, one new row", totals.run
    totals.query("UPDATE `~.orders` SET amount = amount WHERE TRUE")
    yield "refresh_table, an equal reload", totals.run
    yield "refresh_table, by a swap", lambda: totals.run({"clustering_column_list": ["customer"]})
    view.query(f"CREATE VIEW `{view.destination}` AS SELECT * FROM `{view.transform}`()")
    view.options["assertions"] = [view.assertion("total < 0")]
    view.check()
    yield "check_view, idle", view.check
    totals.add((30, "1", 1))
    yield "check_view, one new row", view.check


def run(engine, sizes=SIZES):
    """Yields each case with its figures."""
    client = engine.client("bench-project")
    with Sandbox(client) as library:
        library.deploy(render_library(library.dataset))

        def play(count):
            with Sandbox(client, lambda: library.dataset) as bq:
                return [(f"{name}, {count:,} rows", measure(engine, call)) for name, call in cases(bq, count)]

        play(8)  # Warms the engine's caches.
        for count in sizes:
            yield from play(count)


if __name__ == "__main__":
    with Engine() as engine:
        for case, figure in run(engine, list(map(int, sys.argv[1:])) or SIZES):
            print(f"{case}: {figure}", flush=True)
