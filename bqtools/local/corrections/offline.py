"""Keep each project in a plain DuckDB database, so that no extension has to be downloaded, and lock DuckDB in."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
from local_bigquery.app import PROJECT_ID
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.settings import settings
from local_bigquery.sql import native
from local_bigquery.sql.dialect import FUNCTIONS, MACRO

from bqtools.local import types
from bqtools.local.patching import replace

SUFFIX = ".project"
MACROS: list[str] = []
"""More `CREATE MACRO` statements for the schema `bq.main`, which other corrections append."""
ON_CONNECT: list[Callable[[Any], object]] = []
"""What other corrections do with a new database."""
_state = {"kept": False}


def is_kept() -> bool:
    """Tell whether the data outlasts the engine. If not, it is never written to disk."""
    return _state["kept"]


def start(kept: bool) -> Any:
    _state["kept"] = kept
    _connect.cache_clear()
    database._attached.clear()
    return database.connection()


def folder(name: str) -> Path:
    return Path(settings.data_dir, name)


def _open(connection: Any, file: Path, name: str) -> None:
    source = types.string(str(file) if is_kept() else ":memory:")
    connection.execute(f"ATTACH IF NOT EXISTS {source} AS {database.quote(name)}")


def _attach(connection: Any, project: str) -> None:
    if not PROJECT_ID.fullmatch(project):
        raise BigQueryError("invalid", f"Invalid project ID: {project}")
    _open(connection, folder("projects") / (project + SUFFIX), project)
    database._attached.add(project)


def _lock(connection: Any) -> None:
    """Deny DuckDB the network, extensions and every file but the engine's own. The data folder may hold others."""
    allowed = [str(folder(name)) for name in ("projects", "gcs", "uploads")]
    connection.execute("SET GLOBAL allowed_directories = ?", [allowed])
    connection.execute("SET GLOBAL allowed_configs = ['threads']")
    for setting in ("autoload_known_extensions", "allow_persistent_secrets", "enable_external_access"):
        connection.execute(f"SET GLOBAL {setting} = false")
    connection.execute("SET GLOBAL lock_configuration = true")


@functools.cache
def _connect() -> Any:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
    connection.execute(f"SET GLOBAL temp_directory = {types.string(str(folder('spill')))}")
    connection.execute("SET GLOBAL default_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'")
    _open(connection, folder("emulator.duckdb"), "emulator")
    connection.execute(database.EMULATOR_SCHEMA)
    connection.execute("ATTACH ':memory:' AS bq")
    native.register(connection)
    for prepare in ON_CONNECT:
        prepare(connection)
    for sql in [path.read_text() for path in FUNCTIONS if path.stem != "geography"] + MACROS:
        connection.execute(MACRO.sub(r"CREATE OR REPLACE MACRO bq.main.\1", sql))
    folder("projects").mkdir(exist_ok=True)
    # A data folder may also hold projects at its top, where a locked DuckDB can create none.
    for file in [*settings.data_dir.glob(f"*{SUFFIX}"), *folder("projects").glob(f"*{SUFFIX}")]:
        _open(connection, file, file.stem)
        database._attached.add(file.stem)
    _attach(connection, settings.default_project_id)
    _lock(connection)
    return connection


def add_function(name: str, function: Callable[..., Any], parameters: list[str], returns: str, **more: bool) -> None:
    """Make a Python function callable from DuckDB. It is given NULLs too, and may return None."""
    ON_CONNECT.append(
        lambda on: on.create_function(name, function, parameters, returns, null_handling="special", **more)
    )


def install() -> None:
    replace(database, "_connect", _connect)
    replace(database, "_attach", _attach)
    replace(database, "projects", lambda: sorted(database._attached))
