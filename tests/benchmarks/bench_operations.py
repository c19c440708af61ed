"""`run`, `status` and `doctor` from the command line: `python -m tests.benchmarks.bench_operations`."""

import os
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from bqtools.local import Engine
from tests.support.workspace import Workspace

FIRST_DAY = date(2025, 1, 1)


def seconds(space, *arguments):
    environment = {**os.environ, "BIGQUERY_EMULATOR_HOST": space.engine.endpoint}
    command = [sys.executable, "-m", "bqtools", *arguments]
    start = time.perf_counter()
    subprocess.run(command, cwd=space.folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def add_shard(space, number):
    name = f"raw_{FIRST_DAY + timedelta(days=number):%Y%m%d}"
    space.query(f"CREATE TABLE `~.{name}` AS SELECT n FROM UNNEST(GENERATE_ARRAY(1, 1000)) AS n")


def measure(space, days):
    """Over shards of 1,000 rows. Each figure but the first is the best of three."""
    for number in range(days):
        add_shard(space, number)
    space.write(**{f"flow_{number}": {} for number in range(10)})
    seconds(space, "deploy")
    yield f"first run, {days} days", seconds(space, "run", "flow_0")
    new_days = []
    for number in range(days, days + 3):
        add_shard(space, number)
        new_days.append(seconds(space, "run", "flow_0"))
    yield f"run with one new day, {days} days", min(new_days)
    for case, arguments in {
        "run with nothing to do": ("run", "flow_0"),
        "status of 1 flow": ("status", "flow_0"),
        "doctor of 1 flow": ("doctor", "flow_0"),
        "status of 10 flows": ("status",),
        "doctor of 10 flows": ("doctor",),
    }.items():
        yield f"{case}, {days} days", min(seconds(space, *arguments) for _ in range(3))


def run(engine) -> list[tuple[str, str]]:
    rows = []
    for days in (30, 300):
        with tempfile.TemporaryDirectory() as folder:
            rows += [(case, f"{figure:.2f} s") for case, figure in measure(Workspace(engine, Path(folder)), days)]
    return rows


if __name__ == "__main__":
    with Engine() as engine:
        for case, figure in run(engine):
            print(f"{case}: {figure}")
