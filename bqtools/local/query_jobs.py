"""Run query jobs through the corrected interpreter."""

import contextlib
import itertools
from typing import Any

from local_bigquery.catalog import tables
from local_bigquery.engine import database
from local_bigquery.errors import BigQueryError
from local_bigquery.jobs import query, runner
from local_bigquery.models import JobStatistics2, TableReference
from local_bigquery.sql import params

from bqtools.local import plans, quotas, results, types
from bqtools.local.clock import CLOCK
from bqtools.local.connection import Connection, borrow
from bqtools.local.corrections import expiry, jobs
from bqtools.local.interpreter import Interpreter
from bqtools.local.patching import replace, wrap
from bqtools.local.scope import Scope, Variable
from bqtools.local.script_parser import parse_script


def _scope(connection: Connection, project: str, job_id: str | None, config: Any, session: Any) -> Scope:
    settings = session.settings if session else {}
    default = config.defaultDataset
    counters = ("script.bytes_billed", "script.bytes_processed", "script.slot_ms", "script.num_child_jobs")
    system = {"current_job_id": job_id, "script.job_id": job_id, "script.creation_time": CLOCK.now()}
    system |= {"session_id": session and session.id, "time_zone": "UTC", "location": "US"}
    scope = Scope(
        settings.get("dataset_project_id") or (default and default.projectId) or project,
        settings.get("dataset_id") or (default and default.datasetId),
        temporary=set(connection.temp_columns),
        variables=session.variables if session else {},
        settings=settings,
        system=system | dict.fromkeys(counters, 0) | settings,
        connection=connection,
    )
    for given in config.connectionProperties or []:
        if given.key != "session_id":
            scope.set_system(given.key, given.value)
    database.attach(scope.project_id)
    expressions, values = params.bind(config.queryParameters or [])
    for name, sql in expressions.items():
        connection.assign(f"@{name.lower()}", sql, parameters={name: values[name]})
        kind = types.of_typeof(connection.type_of(f"@{name.lower()}"))
        scope.parameters[name.lower()] = Variable(f"@{name.lower()}", kind)
    return scope


def _dry(statements: list[Any]) -> list[Any]:
    """A dry run of a script checks no further than its first CALL, DDL or control statement."""

    def is_plain(statement: Any) -> bool:
        creates = statement.kind == "SQL" and plans.first_word(statement.text) in ("CREATE", "ALTER", "DROP")
        return statement.kind in ("DECLARE", "SET", "SQL", "TEMP_ROUTINE", "TEMP_FUNCTION") and not creates

    count = len(list(itertools.takewhile(is_plain, statements)))
    return statements[:count] + [last for last in statements[count : count + 1] if last.kind == "CALL"]


def _execute(
    cursor: Any, project: str, job_id: str | None, config: Any, dry_run: bool = False, session: Any = None
) -> tuple[Any, list[Any], Any]:
    expiry.sweep()
    kept = session and vars(session).setdefault("connection", Connection(cursor))
    with contextlib.nullcontext(kept) if session else borrow() as connection:
        try:
            return _run(_scope(connection, project, job_id, config, session), project, job_id, config, dry_run)
        finally:
            if running := runner._running.get((project, job_id)):
                running.cursor = None
            connection.recover()


def _run(scope: Scope, project: str, job_id: str | None, config: Any, dry_run: bool) -> tuple[Any, list[Any], Any]:
    quotas.check_text(config.query or "")
    cursor, statements = scope.connection.cursor, parse_script(config.query or "")
    quotas.check_nesting(statements)
    counted = [statement.kind for statement in statements if not statement.kind.startswith("TEMP_")]
    scripted = counted not in ([], ["SQL"], ["ROUTINE"], ["TRANSACTION"])

    def run_query(text: str) -> tuple[Any, Any]:
        plan = plans.plan(text, scope)
        scope.referenced |= plan.referenced
        if dry_run:
            plan.require_filters()
            fields = results.schema(plans.columns(plan, scope))
            return JobStatistics2(statementType="SELECT", schema={"fields": fields}), None
        sql = plans.prepare(plan, scope)
        if config.destinationTable and not scripted:
            tables.write(cursor, sql, None, tables.reference(config.destinationTable), config)
            return JobStatistics2(statementType="SELECT"), config.destinationTable
        fields = results.schema(types.of_rows(scope.connection.query(sql).description))
        return JobStatistics2(statementType="SELECT"), results.Result(fields, cursor.fetchall())

    interpreter, key = Interpreter(scope, job_id, run_query, dry_run), (project, job_id or "")
    limits = [config.maximumBytesBilled, config.scriptOptions and config.scriptOptions.statementByteBudget]
    interpreter.byte_limit = min((int(limit) for limit in limits if limit), default=None)
    if running := runner._running.get(key):
        running.interpreter, running.cursor = interpreter, cursor
    if scripted and job_id:
        jobs.CHILDREN[key] = interpreter.children
    interpreter.run(_dry(statements) if dry_run and scripted else statements)
    destination = interpreter.result
    if isinstance(destination, results.Result):
        jobs.keep_result(key, destination)
        destination = TableReference(projectId=project, datasetId=tables.RESULTS, tableId=job_id)
    if scripted:
        return JobStatistics2(statementType="SCRIPT", **jobs.totals(interpreter.children)), [], destination
    return jobs.statistics_of(interpreter.children[-1]) if interpreter.children else JobStatistics2(), [], destination


def _survive(original: Any, *arguments: Any, **more: Any) -> Any:
    """An observer stops a script dead by raising something that is not an `Exception`."""
    try:
        return original(*arguments, **more)
    except Exception:
        raise
    except BaseException as error:
        raise BigQueryError("stopped", f"Job execution was cancelled: {error!r}") from error


def _check_view(project: str, dataset: str, sql: str) -> str:
    """Return a query with the columns of a view that is created through the API."""
    with borrow() as connection:
        scope = Scope(project, None, connection=connection)
        return types.no_rows(plans.columns(plans.plan(sql, scope), scope))


def install() -> None:
    replace(query, "execute", _execute)
    wrap(query, "execute", _survive)
    replace(query, "translate_view", _check_view)
