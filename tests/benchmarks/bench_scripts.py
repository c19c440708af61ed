"""The scripts that a deploy schedules: child jobs, modelled bytes and the time that they predict for BigQuery.

python -m tests.benchmarks.bench_scripts [FLOWS ...]
"""

import os
import sys
import tempfile
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from bqtools import Project
from bqtools.deploy.schedules import live_schedules
from bqtools.ga4.sample import SampleExport
from bqtools.local import Engine
from bqtools.starter.ga4 import Export, add_ga4_flows
from tests.benchmarks.jobs import measure
from tests.support.workspace import PROJECT, Workspace

LENGTHS = (10, 100)
FOLLOW = "SELECT day, n FROM {{ source }} WHERE day BETWEEN start_date AND end_date"


def play(engine, client, project, add_day):
    """Each step of a script's day, with its figures."""
    [schedule] = live_schedules(project)

    def run():
        client.query_and_wait(schedule.config.params["query"], location="EU")

    run()
    yield "the run after a build", measure(engine, run)
    yield "idle", measure(engine, run)
    add_day()
    yield "one new day", measure(engine, run)


def ga4(engine, folder):
    space = Workspace(engine, folder)
    space.create_dataset(f"{PROJECT}.analytics_1", "EU")
    export = SampleExport(space.client, f"{PROJECT}.analytics_1", events_per_day=50)
    for days in range(5):
        export.write(date(2026, 1, 1) + timedelta(days))
    add_ga4_flows(folder / "bqtools.yaml", Export(PROJECT, "analytics_1", "eu", frozenset({"daily"})), "Etc/UTC")
    project = Project.load(folder)
    project.deploy()
    yield from play(engine, space.client, project, lambda: export.write(date(2026, 1, 6)))


def chain(engine, folder, length):
    space = Workspace(engine, folder)
    space.shard(1, 1)
    followers = {f"f{n}": {"source": f"f{n - 1}", "transform": "follow.sql"} for n in range(1, length)}
    space.deploy({"follow": FOLLOW}, f0={"schedule": "every 1 hours"}, **followers)
    yield from play(engine, space.client, space.project, lambda: space.shard(2, 2))


if __name__ == "__main__":
    with Engine() as engine, tempfile.TemporaryDirectory() as temporary:
        os.environ["BIGQUERY_EMULATOR_HOST"] = engine.endpoint
        engine.set_clock(datetime(2026, 1, 7, 6, tzinfo=UTC))
        scripts = {"init --ga4": ga4}
        for length in list(map(int, sys.argv[1:])) or LENGTHS:
            scripts[f"a chain of {length} flows"] = lambda engine, folder, length=length: chain(engine, folder, length)
        for name, script in scripts.items():
            for step, figures in script(engine, Path(tempfile.mkdtemp(dir=temporary))):
                print(f"{name}, {step}: {figures}", flush=True)
