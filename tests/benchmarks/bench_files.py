"""Speed and memory of ingest and deliver. Run alone with `python -m tests.benchmarks.bench_files`.

Each ingest runs in a process of its own, so that its peak memory is not the engine's. The peak comes from /proc.
"""

import json
import multiprocessing
import random
import re
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from bqtools.cloud.client import Connection
from bqtools.files.source import Files
from bqtools.sql import ResourceId

PROJECT = "bench-files"
DATASET = f"{PROJECT}.landing"
MB = 1_000_000


def events():
    """Endless events of about 2 KB, shaped like GA4's, with random ids so that they compress no better."""
    chance = random.Random(7)
    empty = dict.fromkeys(["string_value", "int_value", "float_value", "double_value"])
    params = [{"key": f"param_{n}", "value": {**empty, "string_value": "%s"}} for n in range(8)]
    params += [{"key": f"count_{n}", "value": {**empty, "int_value": 1_600_000_000 + n}} for n in range(4)]
    device = {f"field_{n}": "<Other>" for n in range(20)}
    template = json.dumps({"name": "purchase", "value": 12.5, "event_params": params, "device": device})
    while True:
        yield template % tuple(chance.randbytes(8).hex() for _ in range(8))


def write_file(path, size, shape):
    opening, separator, closing = ("", "\n", "\n") if shape == "JSON Lines" else ('{"events": [\n', ",\n", '], "a": 1}')
    source = events()
    with path.open("w") as file:
        written = file.write(opening + next(source))
        while written < size:
            written += file.write(separator + next(source))
        file.write(closing)


def measured_ingest(endpoint, folder, table, events_field):
    from bqtools.files import ingest

    reading, fill = [], ingest.fill

    def timed_fill(*args):
        start = time.process_time()
        broken = fill(*args)
        reading.append(time.process_time() - start)
        return broken

    client = Connection(PROJECT, endpoint=endpoint).bigquery()
    start = time.perf_counter()
    with patch.object(ingest, "fill", timed_fill):
        report = ingest.ingest(client, Files(url="./", events_field=events_field), ResourceId.parse(table), folder)
    assert not report.broken, report.broken
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024
    return report, sum(reading), time.perf_counter() - start, peak


def ingest_apart(engine, folder, table, events_field=None):
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured_ingest, engine.endpoint, folder, table, events_field).result()


def large_file(engine, folder, table, size, shape):
    write_file(folder / "20250101.json", size, shape)
    report, reading, _, peak = ingest_apart(engine, folder, table, None if shape == "JSON Lines" else "events")
    figure = (
        f"{size / MB / reading:.0f} MB a CPU second to read, peak {peak / MB:.0f} MB, load jobs: {report.load_jobs}"
    )
    yield f"Ingest {size // MB:,} MB, {shape}", figure


def small_files(engine, folder, table, number):
    for index, event in zip(range(number), events(), strict=False):
        (folder / f"2025-01-{index % 28 + 1:02}_{index}.json").write_text(event)
    for case in ("new", "unchanged"):
        report, _, seconds, _ = ingest_apart(engine, folder, table)
        yield f"Ingest {number:,} {case} files", f"{seconds:.1f} s, {report.due:,} read, load jobs: {report.load_jobs}"


def deliveries(engine, folder, table, rows):
    from bqtools.outputs.delivery import deliver
    from bqtools.outputs.options import Output
    from tests.support.servers import Receiver, serve

    client = engine.client(PROJECT)
    client.query_and_wait(f"""
        CREATE TABLE `{table}_source` PARTITION BY day AS
        SELECT DATE_ADD(DATE '2025-01-01', INTERVAL MOD(n, 5) DAY) AS day, n, REPEAT(GENERATE_UUID(), 5) AS text
        FROM UNNEST(GENERATE_ARRAY(1, {rows})) AS n;
        CREATE TABLE FUNCTION `{table}_transform`(start_date DATE, end_date DATE) AS
        SELECT * FROM `{table}_source` WHERE day BETWEEN start_date AND end_date;
        CALL `{DATASET}.run_flow`('{table}_source', '{table}_transform', '{table}', NULL, NULL)""")
    with serve(Receiver()) as address:
        outputs = {"JSON Lines": Output(url="a"), "Parquet": Output(url="b", format="parquet")}
        for name, output in {**outputs, "HTTP": Output(url=address)}.items():
            start = time.perf_counter()
            assert deliver(client, output, DATASET, ResourceId.parse(table), folder).rows == rows
            yield f"Deliver {rows:,} rows in 5 dates, {name}", f"{time.perf_counter() - start:.1f} s"


def run(engine) -> list[tuple[str, str]]:
    from bqtools.library.routines import render_library

    client = engine.client(PROJECT)
    cases = [(large_file, size * MB, shape) for shape in ("JSON Lines", "one document") for size in (100, 1000)]
    cases += [(small_files, 1_000), (small_files, 10_000), (deliveries, 10_000), (deliveries, 100_000)]
    figures, numbers = [], count()
    for case, *arguments in cases:
        client.create_dataset(DATASET)
        for routine in render_library(DATASET) if case is deliveries else []:
            client.query_and_wait(routine.ddl)
        with TemporaryDirectory() as folder:
            figures += case(engine, Path(folder), f"{DATASET}.table_{next(numbers)}", *arguments)
        client.delete_dataset(DATASET, delete_contents=True)
    return figures


if __name__ == "__main__":
    from bqtools.local import Engine

    with Engine() as started:
        for row in run(started):
            print(*row, sep=": ")
