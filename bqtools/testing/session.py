"""Run tests on an engine of their own, which ends with them.

A process holds one engine at a time. If it has one already, this module runs as a child process instead.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime

from google.cloud import bigquery

from bqtools.cloud.client import Connection
from bqtools.cloud.explain import explain
from bqtools.deploy.live_objects import LiveObjects
from bqtools.errors import BqtoolsError
from bqtools.local import Engine
from bqtools.sql import ResourceId
from bqtools.testing.bench import Bench
from bqtools.testing.jobs import Job
from bqtools.testing.results import TestResult
from bqtools.testing.schemas import Live, Schemas
from bqtools.testing.trial import Trial


def run_jobs(jobs: Sequence[Job], connection: Connection | None) -> Iterator[TestResult]:
    """`connection` is where to read the schemas of live tables."""
    if Engine.is_running():
        yield from _in_child(jobs, connection)
        return
    with Engine() as engine:
        engine.meter.prices_jobs = False
        yield from run_on(engine, jobs, connection)


def run_on(engine: Engine, jobs: Sequence[Job], connection: Connection | None) -> Iterator[TestResult]:
    """It creates the tables that the tests name, so the engine must not hold the user's own."""
    started, live = datetime.now(UTC), _live(connection)
    with closing(Bench(engine, jobs[0].setting.projects[-1])) as bench:
        schemas = {setting: Schemas(setting, bench, live) for setting in {job.setting for job in jobs}}
        for job in jobs:
            now, flow = job.case.now or started, job.setting.by_name[job.flow]
            with engine.stopped_clock(now):
                result = Trial(job.case, flow, job.setting, bench, schemas[job.setting], now.date()).run()
            yield result


def _live(connection: Connection | None) -> Live:
    if connection is None:
        return lambda _: None
    objects = LiveObjects(connection.bigquery())

    def schema(name: str) -> list[bigquery.SchemaField] | None:
        project, dataset, table = name.removesuffix("*").rsplit(".", 2)
        id_ = ResourceId(project, dataset, table)
        if name.endswith("*") and objects.dataset(id_.dataset_id):
            # The newest daily shard, if there is one.
            shards = sorted(objects.names_under(id_), key=lambda each: (each[len(table) :].isdigit(), each))
            id_ = id_.sibling(shards[-1]) if shards else id_
        found = objects.visible_table(id_)
        return list(found.schema) if found else None

    def explained(name: str) -> list[bigquery.SchemaField] | None:
        try:
            return schema(name)
        except BqtoolsError as error:
            raise BqtoolsError(f"{error} To test without the live tables' types, add --no-live.") from error

    return explained


def _in_child(jobs: Sequence[Job], connection: Connection | None) -> list[TestResult]:
    request = pickle.dumps((jobs, connection))
    # -P keeps the user's files in the working directory from hiding a module.
    child = subprocess.run([sys.executable, "-P", "-m", __name__], input=request, capture_output=True, check=False)
    if child.returncode:
        raise BqtoolsError(child.stderr.decode(errors="replace").strip())
    results: list[TestResult] = pickle.loads(child.stdout)
    return results


def _as_child() -> None:
    try:
        results = list(run_jobs(*pickle.load(sys.stdin.buffer)))
    except Exception as error:
        if message := str(error) if isinstance(error, BqtoolsError) else explain(error):
            sys.exit(message)
        raise
    pickle.dump(results, sys.stdout.buffer)


if __name__ == "__main__":
    _as_child()
