"""Time and modelled bytes of the GA4 models: python -m tests.benchmarks.bench_ga4_models [EVENTS ...]"""

import math
import sys
from datetime import date, timedelta

from bqtools.ga4.events import Ga4Events
from bqtools.ga4.items import Ga4Items
from bqtools.ga4.sample import SampleExport
from bqtools.ga4.sessions import Ga4Sessions
from bqtools.ga4.transactions import Ga4Transactions
from bqtools.library.routines import render_library
from bqtools.local import Engine
from tests.benchmarks.bench_ga4_events import DAYS, measured
from tests.ga4.chain import Chain
from tests.support.sandbox import Sandbox

MODELS = {"sessions": Ga4Sessions(), "transactions": Ga4Transactions(), "items": Ga4Items()}
MONTH = [date(2026, 3, 1) + timedelta(days) for days in range(34)]


def export(bq, days, events):
    sample = SampleExport(bq.client, bq.dataset, events_per_day=events // len(days))
    for day in days:
        sample.write(day)


def steps(chain):
    """Build the models and give their steps, helpers included."""
    for name, model in MODELS.items():
        chain.add(name, model)
    return list(chain.steps.values())[1:]


def times(bq, size):
    """The events table is a small one, repeated under other ids: building it whole is the events benchmark's job."""
    export(bq, DAYS, 20_000)
    chain = Chain(bq)
    copies = math.ceil(size / bq.value(f"SELECT COUNT(*) FROM `{chain.table}`"))
    ids = ", ".join(f"CONCAT(copy, '-', {name}) AS {name}" for name in ("user_pseudo_id", "event_id"))
    bq.query(f"""
        CREATE OR REPLACE TABLE `{chain.table}` PARTITION BY event_date AS
        SELECT * EXCEPT (copy) REPLACE ({ids})
        FROM `{chain.table}`
        CROSS JOIN (SELECT CAST(n AS STRING) AS copy FROM UNNEST(GENERATE_ARRAY(1, {copies})) AS n)
        LIMIT {size}""")
    for step in steps(chain):
        build = f"CREATE OR REPLACE TABLE `{bq.id('timed')}` AS {step.select()}"
        yield f"{step.destination.name}, {size:,} events", measured(bq, build)


def bytes_for_a_new_day(bq):
    """What each step reads for the newest day, with full windows behind it, against that day in the events table."""
    export(bq, MONTH, 500 * len(MONTH))
    day = MONTH[-1]
    for preset in (None, "web"):
        chain = Chain(bq, Ga4Events(preset=preset), name=preset or "events")
        whole = bq.job(f"SELECT * FROM `{chain.table}` WHERE event_date = '{day}'").total_bytes_processed
        for step in steps(chain):
            read = bq.job(step.select(day, day)).total_bytes_processed
            yield f"{step.destination.name}, one new day, preset {preset}", f"{read / whole:.2f} days of events read"


def run(engine, sizes=(100_000, 1_000_000)):
    client, rows = engine.client("bench-project"), []
    with Sandbox(client) as library:
        library.deploy(render_library(library.dataset))
        for size in sizes:
            with Sandbox(client, lambda: library.dataset) as bq:
                rows += times(bq, size)
        with Sandbox(client, lambda: library.dataset) as bq:
            rows += bytes_for_a_new_day(bq)
    return rows


if __name__ == "__main__":
    with Engine() as local:
        for case, figure in run(local, *filter(None, [[int(size) for size in sys.argv[1:]]])):
            print(f"{case}: {figure}")
