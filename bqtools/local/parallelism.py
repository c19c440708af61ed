"""Use every core while a job reads many rows. Small statements are quicker on one."""

import os
import re

from local_bigquery.engine import database

from bqtools.local import catalog

MANY_ROWS = 20_000
TABLE = re.compile(r'FROM "([^"]+)"\."([^"]+)"\."([^"]+)"')
_large_jobs: set[object] = set()


def rows(reference: catalog.Reference) -> int:
    measured = catalog.MEASURED[reference]
    if measured.rows is None and catalog.columns(reference):
        [(measured.rows,)] = database.fetch(f"SELECT count(*) FROM {database.quote(*reference)}")
    return measured.rows or 0


def widen_for(job: object, sql: str) -> None:
    if job not in _large_jobs and sum(map(rows, set(TABLE.findall(sql)))) > MANY_ROWS:
        _large_jobs.add(job)
        database.execute(f"SET threads = {os.cpu_count() or 1}")


def release(job: object) -> None:
    if job in _large_jobs:
        _large_jobs.remove(job)
        if not _large_jobs:
            database.execute("SET threads = 1")
