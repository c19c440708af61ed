"""Each public routine through CALL, on a small and a large source: time, child jobs and modelled bytes.

python -m tests.benchmarks.bench_flow [SHARDS ...]
"""

import sys
from functools import partial

from bqtools.library.routines import render_library
from bqtools.local import Engine
from bqtools.sql import literal
from tests.benchmarks.jobs import measure
from tests.support.flows import Flow, day
from tests.support.sandbox import Sandbox

SIZES = (30, 365, 3650)


def cases(flow, count):
    """The name of each case, what must happen before it, and the call."""

    def call(name, *arguments, out=None):
        listed = ", ".join([*map(literal, arguments), *(["result"] if out else [])])
        return lambda: flow.bq.query(f"DECLARE result {out or 'BOOL'}; CALL `{flow.bq.library}.{name}`({listed})")

    copy, week = flow.bq.id("copy"), (day(1), day(7))
    suffix = "from_date_bounded_table_function"
    yield "run_flow, first build", flow.run
    yield "run_flow, idle", flow.run
    flow.put({count // 2: [2]})
    yield "run_flow, one changed day", flow.run
    flow.put({count + 1: [1]})
    yield "run_flow, one new day", flow.run
    flow.carry({"batch_days": 366})
    flow.run()
    yield "run_flow, idle, with carried options", flow.run
    flow.put({count + 2: [1]})
    yield "run_flow, one new day, with carried options", flow.run
    flow.bq.query(f"DROP FUNCTION `{flow.transform}_options`")
    yield "run_flow, full in place", lambda: flow.run("full")
    yield "run_flow, full by a swap", lambda: flow.run("full", table={"clustering_column_list": ["n"]})
    yield "get_date_shards", call("get_date_shards", flow.bq.dataset, "src_", out="ARRAY<DATE>")
    yield "get_date_partitions", call("get_date_partitions", flow.destination, out="ARRAY<DATE>")
    yield "create_table, a week", call(f"create_table_{suffix}", copy, flow.transform, *week, None)
    yield "replace, a week", call(f"replace_date_partitions_{suffix}", flow.destination, "day", flow.transform, *week)
    yield "delete, a week", call("delete_date_partitions", flow.destination, "day", *week)
    yield "insert, a week", call(f"insert_date_partitions_{suffix}", flow.destination, flow.transform, *week)


def scattered_cases(flow):
    """On 80 dates. Scattered dates should not cost a transaction each."""
    flow.run()
    flow.put({number: [2] for number in range(1, 81, 2)})
    yield "run_flow, 40 alternating dates", flow.run
    flow.put({number: [3] for number in range(1, 81)})
    yield "run_flow, all 80 dates", flow.run


def run(engine, sizes=SIZES):
    """Yields each case with its figures."""
    client = engine.client("bench-project")
    with Sandbox(client) as library:
        library.deploy(render_library(library.dataset))

        def play(count, cases_of):
            with Sandbox(client, lambda: library.dataset) as bq:
                flow = Flow(bq).put({number: [1] for number in range(1, count + 1)}).define()
                return [(f"{name}, {count} shards", measure(engine, call)) for name, call in cases_of(flow)]

        play(8, partial(cases, count=8))  # Warms the engine's caches.
        for count in sizes:
            yield from play(count, partial(cases, count=count))
        yield from play(80, scattered_cases)


if __name__ == "__main__":
    with Engine() as engine:
        for case, figure in run(engine, list(map(int, sys.argv[1:])) or SIZES):
            print(f"{case}: {figure}", flush=True)
