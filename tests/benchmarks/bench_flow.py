"""Each public routine through CALL, on a small and a large source: time, statements and modelled bytes."""

import time

from bqtools.library.routines import render_library
from bqtools.local import Engine
from bqtools.sql import literal
from tests.support.flows import Flow, day, statements
from tests.support.sandbox import Sandbox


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
    yield "run_flow, full in place", lambda: flow.run("full")
    yield "run_flow, full by a swap", lambda: flow.run("full", table={"clustering_column_list": ["n"]})
    yield "get_date_shards", call("get_date_shards", flow.bq.dataset, "src_", out="ARRAY<DATE>")
    yield "get_date_partitions", call("get_date_partitions", flow.destination, out="ARRAY<DATE>")
    yield "create_table, a week", call(f"create_table_{suffix}", copy, flow.transform, *week, None)
    yield "replace, a week", call(f"replace_date_partitions_{suffix}", flow.destination, "day", flow.transform, *week)
    yield "delete, a week", call("delete_date_partitions", flow.destination, "day", *week)
    yield "insert, a week", call(f"insert_date_partitions_{suffix}", flow.destination, flow.transform, *week)


def run(engine) -> list[tuple[str, str]]:
    client, figures = engine.client("bench-project"), []
    with Sandbox(client) as library:
        library.deploy(render_library(library.dataset))
        # The first size only warms the engine's caches.
        for count in (8, 30, 365, 3650):
            with Sandbox(client, lambda: library.dataset) as bq:
                flow = Flow(bq).put({number: [1] for number in range(1, count + 1)}).define()
                for name, call in cases(flow, count):
                    with engine.meter.record() as bills, statements(engine) as seen:
                        start = time.perf_counter()
                        call()
                        seconds = time.perf_counter() - start
                    mib = sum(bill.billed() for bill in bills) // 2**20
                    if count > 8:
                        figures.append(
                            (f"{name}, {count} shards", f"{seconds:.2f} s, {len(seen)} statements, {mib} MiB")
                        )
    return figures


if __name__ == "__main__":
    with Engine() as engine:
        for case, figure in run(engine):
            print(f"{case}: {figure}")
