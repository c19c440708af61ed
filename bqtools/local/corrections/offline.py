"""Keep each project in a plain DuckDB database, so that no extension has to be downloaded."""

import functools
from pathlib import Path

import duckdb
from local_bigquery.engine import database
from local_bigquery.settings import settings
from local_bigquery.sql import native
from local_bigquery.sql.dialect import FUNCTIONS, MACRO

from bqtools.local.patching import replace

SUFFIX = ".project"
MACROS: list[str] = []
"""More `CREATE OR REPLACE MACRO` statements for the schema `bq.main`, which other corrections append."""


def _open(con: duckdb.DuckDBPyConnection, file: Path, name: str) -> None:
    source = str(file).replace("'", "''")
    con.execute(f"ATTACH IF NOT EXISTS '{source}' AS {database.quote(name)}")


def _attach(con: duckdb.DuckDBPyConnection, project: str) -> None:
    _open(con, settings.data_dir / f"{project}{SUFFIX}", project)
    database._attached.add(project)


@functools.cache
def _connect() -> duckdb.DuckDBPyConnection:
    con = duckdb.connect(config={"autoinstall_known_extensions": False})
    con.execute("SET GLOBAL TimeZone = 'UTC'")
    _open(con, settings.data_dir / "emulator.duckdb", "emulator")
    con.execute(database.EMULATOR_SCHEMA)
    con.execute("ATTACH ':memory:' AS bq")
    native.register(con)
    for sql in [path.read_text() for path in FUNCTIONS if path.stem != "geography"] + MACROS:
        con.execute(MACRO.sub(r"CREATE OR REPLACE MACRO bq.main.\1", sql))
    for project in {file.stem for file in settings.data_dir.glob(f"*{SUFFIX}")} | {settings.default_project_id}:
        _attach(con, project)
    return con


def install() -> None:
    replace(database, "_connect", _connect)
    replace(database, "_attach", _attach)
    replace(database, "projects", lambda: sorted(database._attached))
