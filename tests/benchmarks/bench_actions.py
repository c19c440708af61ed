"""CPU time to compile actions, and to build and trace a table from landed events. Run with `python -m`."""

import json
import time

from ruamel.yaml import YAML

from bqtools.files.actions import Actions
from bqtools.files.actions.trace import trace
from bqtools.files.tables import table_statements
from bqtools.library.own_tables import raw_table
from bqtools.library.routines import render_library
from bqtools.sql import ResourceId
from bqtools.text import size
from bqtools.transform import FlowContext, transform_routines
from tests.support.actions import GA4_ACTIONS, ga4_event
from tests.support.sandbox import Sandbox

ACTIONS = Actions.model_validate(YAML(typ="safe").load(GA4_ACTIONS))


def timed(function):
    start = time.process_time()
    result = function()
    return result, time.process_time() - start


def compiling(fields):
    context = FlowContext("acme.eu", ResourceId.parse("acme.a.raw"), ResourceId.parse("acme.a.result"))
    condition = " AND ".join(f"a.f{number} > {number}" for number in range(fields))
    actions = Actions.model_validate([{"filter": {"how": {"expression": condition}}}])
    actions.compile(context)
    _, seconds = timed(lambda: actions.compile(context))
    return f"Compile a condition over {fields} fields", f"{seconds * 1000:.0f} CPU ms"


def building(bq, events):
    """One event in a hundred is a purchase."""
    destination = ResourceId.parse(bq.id(f"purchases_{events}"))
    raw = raw_table(destination)
    context = FlowContext(bq.dataset, raw, destination, {"dataset": "ga4"})
    bq.query(table_statements(destination)[raw])
    bq.query(
        f"""INSERT `{raw}` (file_date, store, object_name, position, data)
        SELECT DATE '2025-01-01', 'file', 'a.json', n,
            REPLACE(IF(MOD(n, 100) = 0, @buy, @view), 'u1', CAST(n AS STRING))
        FROM UNNEST(GENERATE_ARRAY(1, {events})) AS n""",
        buy=json.dumps({"events": ga4_event("purchase")}),
        view=json.dumps({"events": ga4_event("page_view")}),
    )
    function, options, check = transform_routines(ACTIONS.compile(context), destination)
    bq.deploy([function, options])
    never = "DATE '1970-01-01', DATE '1970-01-01'"
    bq.query(f"CREATE TABLE `{destination}` PARTITION BY file_date AS SELECT * FROM `{function.id}`({never})")
    bq.deploy([check])

    result, seconds = timed(lambda: bq.run_flow(raw, function.id, destination))
    assert result["rows_written"] == events // 100
    yield f"Build a table from {events:,} events with 10 actions", f"{seconds:.1f} CPU s"
    for name, routine in (("Actions", function), ("Assertions", check)):
        job = bq.job(f"SELECT * FROM `{routine.id}`(DATE '2025-01-01', DATE '2025-01-01')")
        yield f"{name} over {events:,} events, bytes read", size(job.total_bytes_processed)
    _, seconds = timed(lambda: trace(bq.client, ACTIONS, context))
    yield f"Trace {events:,} events", f"{seconds:.1f} CPU s"


def run(engine) -> list[tuple[str, str]]:
    figures = [compiling(20), compiling(200)]
    with Sandbox(engine.client("bench-project"), lambda: bq.dataset) as bq:
        bq.deploy(render_library(bq.dataset))
        for events in (10_000, 100_000):
            figures += building(bq, events)
    return figures


if __name__ == "__main__":
    from bqtools.local import Engine

    with Engine() as started:
        for row in run(started):
            print(*row, sep=": ")
