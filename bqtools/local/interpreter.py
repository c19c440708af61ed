"""local-bigquery's script interpreter, with variables that live outside transactions and BigQuery's rules of scope."""

import contextlib
from collections.abc import Iterator
from typing import Any

import duckdb
from local_bigquery import errors
from local_bigquery.catalog import routines as catalog_routines
from local_bigquery.errors import BigQueryError, from_exception
from local_bigquery.jobs import query
from local_bigquery.models import JobStatistics2
from local_bigquery.sql import js, script

from bqtools.local import grants, load_data, observation, plans, quotas, routines, statements, types, variable_sizes
from bqtools.local.clock import CLOCK
from bqtools.local.corrections.functions import type_of
from bqtools.local.corrections.jobs import Child
from bqtools.local.scope import Scope, Variable
from bqtools.local.script_parser import parse_script
from bqtools.local.transaction import Transaction

MAX_CALL_DEPTH = 50
KINDS = {
    **dict.fromkeys(["SELECT", "WITH", "FROM", "("], "query"),
    **dict.fromkeys(["INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE"], "dml"),
    **dict.fromkeys(["CREATE", "ALTER", "DROP"], "ddl"),
}
RUNNERS = {"GRANT": grants.run, "REVOKE": grants.run, "LOAD": load_data.run}
ROWS = Variable("rows", None)
PENDING, TUPLE = "pending", "tuple"
"""Slots for a value whose size is yet to be checked, and for the right side of `SET (a, b) = ...`."""


def _invalid(message: str) -> Exception:
    return BigQueryError("invalidQuery", message)  # type: ignore[no-any-return]


class Interpreter(script.Interpreter):  # type: ignore[misc]
    context: Scope

    def __init__(self, scope: Scope, job_id: str | None, run_query: Any, dry_run: bool = False) -> None:
        super().__init__(scope.connection.cursor, scope, None, None)
        self.connection, self.job_id, self.run_query, self.dry_run = scope.connection, job_id, run_query, dry_run
        self.children: list[Child] = []
        self.result: Any = None
        self.byte_limit: int | None = None
        """The most that one statement may bill."""
        self.procedures: list[str] = []
        self.outer_frames: list[dict[str, Variable]] = []
        self.dynamic = self.cancelled = False
        self.handlers |= {"ROUTINE": self.routine, "TEMP_ROUTINE": self.routine, "TRANSACTION": self.transaction}

    @contextlib.contextmanager
    def observed(self, text: str, kind: str, expected: str | None = None) -> Iterator[list[Any]]:
        """Tell the observers, run the block, and account for it with the statistics that it appends."""
        if self.cancelled:
            raise duckdb.InterruptException
        scope, done = self.context, list[Any]()
        procedure = self.procedures[-1] if self.procedures else None
        seen = observation.Observation(text, kind, self.dynamic, self.job_id, self.dry_run, procedure, expected, scope)
        self.connection.statement_time = CLOCK.now()
        try:
            observation.tell(seen)
            if self.byte_limit is not None and seen.bytes_billed > self.byte_limit and not self.dry_run:
                message = (
                    f"Query exceeded limit for bytes billed: {self.byte_limit}. {seen.bytes_billed} or higher required."
                )
                raise BigQueryError("bytesBilledLimitExceeded", message)
            scope.referenced.clear()
            yield done
        except BaseException as error:
            seen.failed, scope.system["statement_text"] = True, text
            if isinstance(error, duckdb.Error) and not isinstance(error, duckdb.InterruptException):
                failure = errors.from_duckdb(error, scope)
                self.add_child(seen, JobStatistics2(), failure)
                raise failure from error
            self.add_child(seen, JobStatistics2(), error if isinstance(error, BigQueryError) else _invalid(repr(error)))
            raise
        scope.system["script.bytes_billed"] += seen.bytes_billed
        scope.system["script.bytes_processed"] += seen.bytes_processed
        self.add_child(seen, (done[0] or JobStatistics2()) if done else JobStatistics2(statementType="SELECT"))
        if kind != "expression":
            count = done and done[0] and done[0].numDmlAffectedRows
            scope.system["row_count"] = int(count) if count else None

    def add_child(self, seen: observation.Observation, statistics: Any, error: Any = None) -> None:
        if not seen.is_job:
            return
        scope = self.context
        statistics.totalBytesBilled = str(0 if error else seen.bytes_billed)
        statistics.totalBytesProcessed = str(0 if error else seen.bytes_processed)
        labels = scope.system.get("query_label")
        self.children.append(Child(seen.text, (statistics, sorted(scope.referenced)), labels, error))
        scope.system["script.num_child_jobs"] = len(self.children)

    def value(self, text: str) -> str:
        plan = plans.plan(text, self.context, expression=True)
        return plans.prepare(plan, self.context, plan.value)

    def evaluate(self, sql: str, kind: str = "STRING") -> Any:
        with self.observed(sql, "expression", kind):
            return self.connection.value(types.coerce(self.value(sql), kind))

    def test(self, condition: str) -> bool:
        return bool(self.evaluate(condition, "BOOL"))

    def bind(self, slot: str, kind: str | None, text: str) -> Variable:
        """Evaluate an expression into a slot. Without `kind`, the variable takes the expression's type."""
        with self.observed(text, "expression", kind):
            is_zoned = kind == "TIMESTAMP" and self.context.time_zone != "UTC"
            self.store(slot, self.value(f"CAST({text}\n AS TIMESTAMP)" if is_zoned else text), kind)
        return Variable(slot, kind) if kind else self.settle(slot)

    def store(self, slot: str, sql: str, kind: str | None) -> None:
        """Give a variable, an argument or a USING value its value, unless that is too large."""
        self.connection.assign(PENDING, sql, kind)
        if slot != TUPLE:
            frames = [*self.outer_frames, self.context.variables]
            others = [variable.slot for frame in frames for variable in frame.values() if variable.slot != slot]
            variable_sizes.check(self.connection, slot.rpartition(":")[2], PENDING, others)
        self.connection.copy(PENDING, slot)

    @contextlib.contextmanager
    def holding(self, frame: dict[str, Variable]) -> Iterator[None]:
        """Count values that are out of scope, or not yet in it, towards the limit on all variables."""
        self.outer_frames.append(frame)
        try:
            yield
        finally:
            self.outer_frames.pop()

    def settle(self, slot: str) -> Variable:
        kind = types.of_typeof(self.connection.type_of(slot))
        self.connection.assign(slot, Variable(slot, None).sql, kind)
        return Variable(slot, kind)

    def slot(self, name: str) -> str:
        return f"{len(self.procedures)}:{name.lower()}"

    def unpack(self, row: str, names: list[str]) -> None:
        for index, variable in enumerate([self.variable(name.strip("`")) for name in names], 1):
            self.store(variable.slot, f"struct_extract_at({row}, {index})", variable.type)

    def declare(self, statement: Any) -> None:
        kind = statement.items[0][0] and types.of_text(statement.items[0][0])
        for name in statement.names:
            if name.lower() in self.context.variables:
                raise _invalid(f"Variable '{name}' redeclaration")
            variable = Variable(self.slot(name), kind)
            if statement.text:
                variable = self.bind(variable.slot, kind or None, statement.text)
            else:
                self.connection.assign(variable.slot, "NULL", kind)
            self.context.variables[name.lower()] = variable

    def set(self, statement: Any) -> None:
        name = statement.names[0].strip("`").lower()
        if name.startswith("@@"):
            self.context.set_system(name[2:], self.evaluate(statement.text))
        elif len(statement.names) == 1:
            self.bind(self.variable(name).slot, self.variable(name).type, statement.text)
        else:
            kinds = [str(self.variable(name.strip("`")).type) for name in statement.names]
            self.unpack(self.bind(TUPLE, f"STRUCT<{', '.join(kinds)}>", statement.text).sql, statement.names)

    def collect(self, text: str, slot: str) -> int:
        """Keep a query's rows in a slot, and count them."""
        with self.observed(text, "query") as done:
            plan = plans.plan(text, self.context)
            self.connection.assign(slot, f"(SELECT list(_row) FROM ({plans.prepare(plan, self.context)}) AS _row)")
            self.context.referenced |= plan.referenced
            done.append(JobStatistics2(statementType="SELECT"))
        return int(self.connection.value(f"len(getvariable('{slot}'))") or 0)

    def for_each(self, statement: Any) -> None:
        name = statement.names[0].lower()
        rows = Variable(self.slot(f"{name}:rows"), None)
        for index in range(1, self.collect(statement.text[1:-1], rows.slot) + 1):
            self.connection.assign(self.slot(name), f"{rows.sql}[{index}]")
            if not self.iterate(statement, {name: self.settle(self.slot(name))}):
                break

    def sql(self, statement: Any) -> None:
        text, self.result = statement.text, None
        kind = KINDS.get(text[0] if text[0] == "(" else plans.first_word(text), "other")
        with self.observed(text, kind) as done:
            if kind == "query":
                statistics, self.result = self.run_query(text)
            elif kind == "dml":
                statistics = statements.dml(text, self.context, self.dry_run)
            elif "LANGUAGE" in text.upper() and "FUNCTION" in text.upper().split()[:5] and js.is_udf(plans.parse(text)):
                statistics = self.javascript(plans.parse(text).copy())
            else:
                run = RUNNERS.get(plans.first_word(text), statements.define_or_export)
                statistics = run(text, self.context, self.dry_run)
            done.append(statistics)

    def javascript(self, tree: Any) -> Any:
        temporary = query._temporary_function(tree)
        if temporary or not self.dry_run:
            js.bind(self.cursor, tree, self.context)
            catalog_routines.record(tree, self.context.project_id, self.context.dataset_id)
        return None if temporary else JobStatistics2(statementType="CREATE_FUNCTION")

    def routine(self, statement: Any) -> None:
        self.result = None
        with self.observed(statement.source, "ddl") as done:
            done.append(routines.run(statement, self.context, self.dry_run))

    def transaction(self, statement: Any) -> None:
        verb, current, self.result = statement.text, self.connection.transaction, None
        with self.observed(statement.source, "transaction") as done:
            if verb == "BEGIN" and current:
                raise _invalid("Cannot begin a transaction inside another transaction")
            if verb != "BEGIN" and not current:
                raise _invalid(f"Cannot {verb.lower()} without an active transaction")
            if current:
                current.commit() if verb == "COMMIT" else current.abandon()
            self.connection.transaction = None if current else Transaction(self.cursor)
            done.append(JobStatistics2(statementType=f"{verb}_TRANSACTION"))

    def block(self, statement: Any) -> None:
        try:
            self.scope(statement.body)
        except (script.Control, duckdb.InterruptException):
            raise
        except Exception as exception:
            if statement.otherwise is None:
                raise
            self.connection.recover()
            system = self.context.system
            caught = {
                "error.message": from_exception(exception).message,
                "error.statement_text": system["statement_text"],
                "error.formatted_stack_trace": "",
                "error": exception,
            }
            outer = {key: system.get(key) for key in caught}
            system |= caught
            try:
                self.scope(statement.otherwise)
            finally:
                system |= outer

    def raise_error(self, statement: Any) -> None:
        if statement.text:
            raise _invalid(str(self.evaluate(statement.text)))
        raise self.context.system.get("error") or _invalid(
            "Cannot re-raise an exception outside of an exception handler"
        )

    def execute(self, statement: Any) -> None:
        text, scope, parameters = self.evaluate(statement.text), self.context, dict[str, Variable]()
        with self.holding(parameters):
            for index, (value, alias) in enumerate(statement.items):
                name = (alias or f"p{index}").lower()
                if variable := scope.variables.get(value.lower()):
                    self.store(f"using:{name}", variable.sql, variable.type)
                    parameters[name] = Variable(f"using:{name}", variable.type)
                else:
                    parameters[name] = self.bind(f"using:{name}", None, value)
        if text is None:
            raise _invalid("EXECUTE IMMEDIATE sql string cannot be NULL")
        quotas.check_text(text)
        found = parse_script(text)
        if len(found) != 1 or found[0].kind not in ("SQL", "ROUTINE", "TEMP_ROUTINE", "TEMP_FUNCTION"):
            raise _invalid("EXECUTE IMMEDIATE takes one query, DML or DDL statement")
        outer = scope.variables, scope.parameters
        scope.variables, scope.parameters, self.dynamic = {}, parameters, True
        try:
            count = (
                self.collect(found[0].text, ROWS.slot) if statement.names else self.handlers[found[0].kind](found[0])
            )
        finally:
            (scope.variables, scope.parameters), self.dynamic = outer, False
        if statement.names and count > 1:
            raise _invalid("EXECUTE IMMEDIATE ... INTO produced more than one row")
        self.unpack(f"{ROWS.sql}[1]", statement.names)

    def call(self, statement: Any) -> None:
        if statement.text.upper().startswith("BQ."):
            super().call(statement)
            return
        scope, reference = self.context, self.context.reference(statement.text)
        routine, name = catalog_routines.load(*reference), ".".join(map(str, reference))
        if routine is None or routine.routineType != "PROCEDURE":
            raise _invalid(f"Procedure not found: {name}")
        if len(routine.arguments or []) != len(statement.items):
            raise _invalid(
                f"Procedure {name} expects {len(routine.arguments or [])} arguments, got {len(statement.items)}"
            )
        if len(self.procedures) >= MAX_CALL_DEPTH:
            raise _invalid("Out of stack space due to deeply nested procedure calls")
        variables, outputs = dict[str, Variable](), []
        for argument, (text, _) in zip(routine.arguments or [], statement.items, strict=True):
            key = argument.name.lower()
            variable = Variable(f"{len(self.procedures) + 1}:{key}", type_of(argument.dataType))
            if argument.mode == "OUT":
                self.connection.assign(variable.slot, "NULL", variable.type)
                variables[key] = variable
            else:
                with self.holding(variables):
                    variables[key] = self.bind(*variable, text)
            if argument.mode in ("OUT", "INOUT"):
                outputs.append((self.variable(text.strip("`")), variable))
        outer = scope.variables, scope.parameters
        scope.variables, scope.parameters = variables, {}
        self.procedures.append(name)
        try:
            with self.holding(outer[0]):
                self.run([] if self.dry_run else parse_script(routine.definitionBody))
        finally:
            scope.variables, scope.parameters = outer
            self.procedures.pop()
        for target, source in outputs:
            self.connection.assign(target.slot, source.sql, target.type)
