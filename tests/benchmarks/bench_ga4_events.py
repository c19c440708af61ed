"""Time and peak memory of the events transform: python -m tests.benchmarks.bench_ga4_events [EVENTS ...]"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import date, timedelta
from pathlib import Path

from bqtools.ga4.events import Ga4Events
from bqtools.ga4.sample import SampleExport
from bqtools.local import Engine
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext, transform_routines
from tests.support.sandbox import Sandbox

DAYS = [date(2026, 3, 1) + timedelta(days) for days in range(4)]
CONFIGURATIONS = {
    "default options": {},
    "most options": {
        "preset": "web",
        "session_params": ["content_group"],
        "item_list_attribution": {"lookback_type": "session"},
        "deduplicate": True,
        "strip_url_params": ["token"],
    },
}


def resident_gb():
    [line] = [line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmRSS")]
    return int(line.split()[1]) / 2**20


def measured(bq, sql):
    """Wall time, processor time and the most memory that the process, engine included, held meanwhile."""
    started, processor, peak = time.perf_counter(), time.process_time(), resident_gb()
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(bq.query, sql)
        while wait([job], timeout=0.05).not_done:
            peak = max(peak, resident_gb())
        job.result()
    return f"{time.perf_counter() - started:.1f} s, {time.process_time() - processor:.1f} CPU s, {peak:.1f} GB"


def run(engine, sizes=(100_000, 1_000_000)):
    rows = []
    for size in sizes:
        with Sandbox(engine.client("bench-project")) as bq:
            export = SampleExport(bq.client, bq.dataset, events_per_day=size // len(DAYS))
            for day in DAYS:
                export.write(day)
            source, table = (ResourceId.parse(bq.id(name)) for name in ("events_", "clean"))
            dates = f"(DATE '{DAYS[0]}', DATE '{DAYS[-1]}')"
            for name, options in CONFIGURATIONS.items():
                transform = Ga4Events(**options).compile(FlowContext(bq.dataset, source, table))
                function, _, check = transform_routines(transform, table)
                bq.deploy([function])
                build = f"CREATE OR REPLACE TABLE `{table}` AS SELECT * FROM `{function.id}`{dates}"
                rows.append((f"ga4_events, {size:,} events, {name}", measured(bq, build)))
                bq.deploy([check])
                rows.append(("  its quality assertion", measured(bq, f"SELECT * FROM `{check.id}`{dates}")))
    return rows


if __name__ == "__main__":
    with Engine() as local:
        for case, figure in run(local, *filter(None, [[int(size) for size in sys.argv[1:]]])):
            print(f"{case}: {figure}")
