"""Create and drop SQL routines. Their text is stored as written, and translated when it is used."""

import re
from collections.abc import Iterator
from typing import Any

from local_bigquery.catalog import datasets, metadata, names, routines
from local_bigquery.engine.database import quote
from local_bigquery.errors import BigQueryError
from local_bigquery.models import JobStatistics2, Routine
from sqlglot import exp

from bqtools.local import plans, statements, types
from bqtools.local.corrections import functions
from bqtools.local.scope import Scope
from bqtools.local.script_parser import Header

ARGUMENT = re.compile(r"(?is)(?:(IN|OUT|INOUT)\s+)?`?(\w+)`?\s+(.+)")


def _data_type(kind: str) -> dict[str, Any]:
    if inner := types.element(kind):
        return {"typeKind": "ARRAY", "arrayElementType": _data_type(inner)}
    if kind.startswith("RANGE<"):
        return {"typeKind": "RANGE", "rangeElementType": _data_type(kind[6:-1])}
    if fields := types.members(kind):
        return {"typeKind": "STRUCT", "structType": {"fields": [{"name": n, "type": _data_type(t)} for n, t in fields]}}
    return {"typeKind": kind}


def _argument(text: str) -> dict[str, Any]:
    if not (match := ARGUMENT.fullmatch(text)):
        raise BigQueryError("invalidQuery", f"Syntax error: Invalid argument {text}")
    mode, name, kind = match.groups()
    if kind.upper().split() == ["ANY", "TYPE"]:
        return {"name": name, "argumentKind": "ANY_TYPE"}
    return {"name": name, "mode": mode and mode.upper(), "dataType": _data_type(types.of_text(kind))}


def _kind(header: Header) -> str:
    return "TABLE_FUNCTION" if "TABLE" in header.words else "FUNCTION" if "FUNCTION" in header.words else "PROCEDURE"


def _resource(statement: Any, reference: dict[str, str], scope: Scope) -> Any:
    header, kind = statement.header, _kind(statement.header)
    resource = {
        "routineReference": reference,
        "routineType": {"TABLE_FUNCTION": "TABLE_VALUED_FUNCTION", "FUNCTION": "SCALAR_FUNCTION"}.get(kind, kind),
        "language": "SQL",
        "arguments": [_argument(text) for text in header.arguments] or None,
        "definitionBody": header.clauses.get("BEGIN" if kind == "PROCEDURE" else "AS"),
        "statement": statement.source,
    }
    if resource["definitionBody"] is None:
        raise BigQueryError("invalidQuery", f"Syntax error: {header.name} has no body")
    if returns := header.clauses.get("RETURNS"):
        returned = _data_type(types.of_text(re.sub(r"(?i)^TABLE", "STRUCT", returns)))
        table = kind == "TABLE_FUNCTION"
        resource |= (
            {"returnTableType": {"columns": returned["structType"]["fields"]}} if table else {"returnType": returned}
        )
    if options := header.clauses.get("OPTIONS"):
        for option in plans.parse(f"CREATE TABLE t OPTIONS ({options})").find_all(exp.Property):
            if key := {"description": "description", "strict_mode": "strictMode"}.get(option.name.lower()):
                resource[key] = statements.evaluate(scope, option.args["value"])
    return Routine.model_validate(resource)


def _called(block: list[Any]) -> Iterator[str]:
    for statement in block:
        if statement.kind == "CALL" and not statement.text.upper().startswith("BQ."):
            yield statement.text
        for inner in (statement.body, statement.otherwise or [], *(body for _, body in statement.branches)):
            yield from _called(inner)


def _check(routine: Any, header: Header, scope: Scope) -> None:
    """Refuse a routine that calls a missing one, or a table function whose query is wrong."""
    if routine.routineType == "TABLE_VALUED_FUNCTION":
        functions.Definition.of(routine).outputs(scope.but(needs={}, referenced=set()))
        return
    if routine.routineType == "PROCEDURE":
        kind, called = "Procedure", [] if routine.strictMode is False else list(_called(header.body))
    else:
        calls = functions.calls(plans.parse(routine.definitionBody, True))
        kind, called = "Function", [name for _, _, name in calls if name.count(".") > 1]
    for name in called:
        if routines.load(*scope.reference(name)) is None:
            raise BigQueryError("invalidQuery", f"{kind} not found: {name}")


def run(statement: Any, scope: Scope, dry_run: bool) -> Any:
    """Run a statement that creates or drops a routine, and return its statistics."""
    header = statement.header
    keys = scope.reference(header.name)
    reference = dict(zip(("projectId", "datasetId", "routineId"), keys, strict=True))
    if statement.kind == "TEMP_ROUTINE":
        routine = _resource(statement, reference, scope)
        if routine.description is not None:
            raise BigQueryError("invalidQuery", "A temporary function takes no description")
        scope.connection.temp_routines[keys[2].lower()] = routine
        return None
    drop = header.words[0] == "DROP"
    if drop and scope.connection.temp_routines.pop(header.name.strip("`").lower(), None):
        return None
    statements.refuse_in_transaction(scope)
    datasets.get(*keys[:2])
    found, words = routines.load(*keys) is not None, header.words
    operation = metadata.outcome("Routine", names.label(*keys), found, drop, "EXISTS" in words, "REPLACE" in words)
    if operation in ("CREATE", "REPLACE"):
        routine = _resource(statement, reference, scope)
        _check(routine, header, scope)
        if not dry_run:
            routines.save(*keys, routine)
    elif operation == "DROP" and not dry_run:
        scope.connection.execute(f"DROP MACRO IF EXISTS {quote(*keys)}")
        routines.delete(*keys)
    kind = f"{words[0]}_{_kind(header)}"
    return JobStatistics2(statementType=kind, ddlOperationPerformed=operation, ddlTargetRoutine=reference)
