"""Keep SQL and jobs to the engine's own data.

DuckDB itself is denied every file outside three folders (see offline.py). The checks here cover the paths that Python
opens, and refuse DuckDB's own sources in BigQuery's words.
"""

from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import storage
from sqlglot import exp

from bqtools.local import plans
from bqtools.local.corrections import offline
from bqtools.local.patching import replace
from bqtools.local.scope import Scope
from bqtools.local.types import Node

BUILT_IN_TABLE_FUNCTIONS = {"RANGE_SESSIONIZE"}
FUNCTIONS_ON_THE_PROCESS = {"getenv", "current_setting"}


def _local_path(uri: str) -> str:
    root, name = offline.folder("gcs"), uri.removeprefix("gs://")
    if name == uri or ".." in name.split("/") or not (root / name).resolve().is_relative_to(root.resolve()):
        raise BigQueryError("invalid", f"Invalid URI {uri}: the embedded engine takes gs://bucket/name, without '..'")
    return str(root / name)


def _refuse_foreign_sources(tree: Node, scope: Scope) -> None:
    for node in tree.find_all(exp.Table, exp.Lateral, exp.Anonymous):
        if isinstance(node, exp.Anonymous):
            if node.name.lower() in FUNCTIONS_ON_THE_PROCESS:
                raise BigQueryError("invalidQuery", f"Function not found: {node.name}")
        elif isinstance(function := node.this, exp.Func) and not isinstance(function, exp.Unnest):
            name = function.name if isinstance(function, exp.Anonymous) else function.sql_name()
            if name.upper() not in BUILT_IN_TABLE_FUNCTIONS:
                raise BigQueryError("invalidQuery", f"Table-valued function not found: {name}")
        elif isinstance(node, exp.Table) and not node.db and ("/" in node.name or "." in node.name):
            raise BigQueryError("invalidQuery", f"Invalid table name: {node.name}")


def install() -> None:
    replace(storage, "_local", _local_path)
    plans.SOURCE_RULES.append(_refuse_foreign_sources)
