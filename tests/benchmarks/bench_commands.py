"""Start-up, render, and first and repeated deploys to three regions: `python -m tests.benchmarks.bench_commands`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bqtools.local import Engine

REGIONS = ["eu", "us", "europe-west1"]


def write_project(folder, flows):
    """Chains of three SQL flows, spread over the regions, each chain with a source and a schedule."""
    (folder / "sample.sql").write_text("SELECT DATE '2024-01-01' AS day, 1 AS n")
    (folder / "copy.sql").write_text("SELECT day, n FROM {{ source }} WHERE {{ bqtools.date_filter('day') }}")
    lines = [f"project: bench-commands-{flows}", f"regions: [{', '.join(REGIONS)}]", "flows:"]
    for number in range(flows):
        region = number // 3 % len(REGIONS)
        keys = f"source: d{region}.t{number - 1}"
        if number % 3 == 0:
            sample = "sample_source: {sql: sample.sql, partition_expression: day}"
            keys = f"source: d{region}.raw{number}, {sample}, schedule: every 1 hours"
        place = f"destination: d{region}.t{number}, region: {REGIONS[region]}"
        lines.append(f"  f{number}: {{{keys}, transform: copy.sql, {place}}}")
    (folder / "bqtools.yaml").write_text("\n".join(lines))


def seconds(engine, folder, command, repeat=3):
    environment = {**os.environ, "BIGQUERY_EMULATOR_HOST": engine.endpoint}
    times = []
    for _ in range(repeat):
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "bqtools", command], cwd=folder, env=environment, capture_output=True, check=True
        )
        times.append(time.perf_counter() - start)
    return f"{min(times):.2f} s"


def run(engine) -> list[tuple[str, str]]:
    rows = [("`bqtools --help`", seconds(engine, None, "--help"))]
    for flows in (9, 90):
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), flows)
            size = f"{flows} flows in {len(REGIONS)} regions"
            rows += [
                (f"render, {size}", seconds(engine, folder, "render")),
                (f"first deploy, {size}", seconds(engine, folder, "deploy", repeat=1)),
                (f"deploy with nothing to do, {size}", seconds(engine, folder, "deploy")),
                (f"plan, checking every transform, {size}", seconds(engine, folder, "plan", repeat=1)),
            ]
    return rows


if __name__ == "__main__":
    with Engine() as engine:
        for case, figure in run(engine):
            print(f"{case}: {figure}")
