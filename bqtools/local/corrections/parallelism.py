"""Use every core for a job that reads many rows. Small statements are quicker on one."""

import os
import re
from typing import Any

from local_bigquery.engine import database

from bqtools.local import catalog
from bqtools.local.connection import Connection
from bqtools.local.patching import wrap

MANY_ROWS = 20_000
TABLE = re.compile(r'FROM "([^"]+)"\."([^"]+)"\."([^"]+)"')
_parallel: set[Connection] = set()


def _rows(reference: catalog.Reference) -> int:
    measured = catalog.MEASURED[reference]
    if measured.rows is None and catalog.columns(reference):
        [(measured.rows,)] = database.fetch(f"SELECT count(*) FROM {database.quote(*reference)}")
    return measured.rows or 0


def _execute(original: Any, connection: Connection, sql: str, *rest: Any) -> Any:
    if connection not in _parallel and sum(map(_rows, set(TABLE.findall(sql)))) > MANY_ROWS:
        _parallel.add(connection)
        database.execute(f"SET threads = {os.cpu_count() or 1}")
    return original(connection, sql, *rest)


def _end_script(original: Any, connection: Connection) -> Any:
    if connection in _parallel:
        _parallel.remove(connection)
        if not _parallel:
            database.execute("SET threads = 1")
    return original(connection)


def install() -> None:
    wrap(Connection, "execute", _execute)
    wrap(Connection, "end_script", _end_script)
