"""Opening projects of many flows, and selecting among them: `python -m tests.benchmarks.bench_projects`."""

import tempfile
import time
from pathlib import Path

from bqtools import Project

SIZES = (250, 1000, 4000)
HEAD = """project: bench-projects
regions: [eu]
targets: {dev: {dataset_suffix: _dev}, prod: {}}
defaults: {transform: copy.sql, assertions: [{unique: n}]}
flows:
  f0: {source: raw.t0_, destination: d.t0, schedule: every 1 hours}
"""


def chain(count):
    return [f"f{n}: {{source: f{n - 1}, destination: d.t{n}}}" for n in range(1, count)]


def wide(count):
    return [f"f{n}: {{source: raw.t{n}_, destination: d.t{n}}}" for n in range(1, count)]


def zigzag(count):
    """Each odd flow reads both its neighbours, so the one schedule spreads down and up by turns."""
    joins = "f{0}: {{source: f{1}, destination: d.t{0}, execution_options: {{additional_sources: [f{2}]}}}}"
    return [joins.format(n, n - 1, n + 1) if n % 2 else line for n, line in enumerate(wide(count + 1), start=1)]


def repeated(count):
    entries = ", ".join(f"c{n}" for n in range(count - 2))
    keys = 'source: "raw.{{ each }}_", destination: "d.{{ each }}"'
    return [f"g_{{{{ each }}}}: {{for_each: [{entries}], {keys}}}", "all: {union: {flows: g_*}, destination: d.all}"]


SHAPES = {
    "one chain": chain,
    "one chain, last first": lambda count: chain(count)[::-1],
    "side by side": wide,
    "zigzag": zigzag,
    "for_each and a union": repeated,
}


def seconds(lines):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "copy.sql").write_text("SELECT day, n FROM {{ source }} WHERE {{ bqtools.date_filter('day') }}")
        Path(folder, "bqtools.yaml").write_text(HEAD + "".join(f"  {line}\n" for line in lines))
        start = time.process_time()
        Project.load(folder).select(["+f*+"])
        return time.process_time() - start


def run() -> list[tuple[str, str]]:
    return [
        (f"open and select, {name}", ", ".join(f"{size:,} flows {seconds(shape(size)):.2f} s" for size in SIZES))
        for name, shape in SHAPES.items()
    ]


if __name__ == "__main__":
    for case, figure in run():
        print(f"{case}: {figure} of CPU")
