"""The engine's side of a test: its tables and functions, which the next test replaces."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.explain import message_of
from bqtools.config.flow import Flow
from bqtools.deploy.inputs.catalog import unpinned
from bqtools.deploy.live_objects import references
from bqtools.library.routines import as_written, template_named
from bqtools.local import Engine
from bqtools.sql import ResourceId, identifier
from bqtools.testing.results import FlowError, Row
from bqtools.transform import routine_id, table_function

# An error of the engine is as certain the second time, and the client would try again for ten minutes.
_NO_RETRY = bigquery.DEFAULT_RETRY.with_predicate(lambda _: False)


class UnknownFunctionError(Exception):
    """The SQL calls a function that is neither the library's nor given by the test."""

    def __init__(self, function: ResourceId) -> None:
        self.function = function


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Say whose SQL the engine refused."""
    try:
        yield
    except GoogleAPICallError as error:
        message = re.sub(r" at \[\d+:\d+\]", "", message_of(error))
        raise FlowError(f"{subject} failed: {message}") from error


class Bench:
    def __init__(self, engine: Engine, project: str) -> None:
        self.client = engine.client(project)
        self._datasets: set[str] = set()
        self._tables: dict[str, str] = {}
        """Whether each is a TABLE or a VIEW."""
        self._functions: dict[ResourceId, str] = {}
        self.stand_ins: Mapping[str, str] = {}
        """The functions that the current test gives: by id, what follows the name."""

    def close(self) -> None:
        self.client.close()

    def execute(self, sql: str) -> bigquery.table.RowIterator:
        return self.client.query_and_wait(sql, retry=_NO_RETRY, job_retry=_NO_RETRY)

    def rows(self, sql: str) -> list[Row]:
        return [dict(row.items()) for row in self.execute(sql)]

    def columns(self, sql: str) -> list[bigquery.SchemaField]:
        return list(dry_run(self.client, sql).schema or [])

    def create(self, table: str, definition: str, kind: str = "TABLE") -> None:
        """Make a table or view anew. `definition` follows its name, and more statements may follow that."""
        dropping = f"DROP {self._tables[table]} IF EXISTS {identifier(table)};\n" if table in self._tables else ""
        self.make_dataset(table)
        self._tables[table] = kind
        self.execute(f"{dropping}CREATE {kind} {identifier(table)} {definition}")

    def drop_shards(self, prefix: str) -> None:
        shards = [table for table in self._tables if table.startswith(prefix)]
        if shards:
            self.execute(";\n".join(f"DROP {self._tables.pop(each)} IF EXISTS {identifier(each)}" for each in shards))

    def define(self, flow: Flow, sql: str, suffix: str = "transform") -> ResourceId:
        """Create the table function that a deploy would, for a transform or an assertion."""
        self.provide_functions(sql, flow)
        routine = table_function(routine_id(flow.destination, suffix), sql, "", is_dated=flow.is_dated)
        self._create_function(routine.id, routine.ddl)
        return routine.id

    def provide_functions(self, sql: str, flow: Flow, callers: tuple[ResourceId, ...] = ()) -> None:
        """Create the functions that the SQL calls, and no more of the library than those."""
        called = {each.id: None for each in references(sql, flow.destination.project) if each.is_call}
        for function in (each for each in called if each not in callers):
            name = unpinned(function.name)
            if text := self.stand_ins.get(str(function)):
                ddl = f"CREATE OR REPLACE FUNCTION {identifier(function)}{text}"
            elif function.dataset_id == flow.library and template_named(name):
                plain = as_written(flow.library, name)
                ddl = plain.ddl.replace(identifier(plain.id), identifier(function), 1)
            else:
                raise UnknownFunctionError(function)
            self.provide_functions(ddl, flow, (*callers, function))
            with blaming(f"the function {function}"):
                self._create_function(function, ddl)

    def make_dataset(self, member: object) -> None:
        dataset = str(member).rpartition(".")[0]
        if dataset not in self._datasets:
            self.client.create_dataset(dataset, exists_ok=True)
            self._datasets.add(dataset)

    def _create_function(self, function: ResourceId, ddl: str) -> None:
        if self._functions.get(function) != ddl:
            self.make_dataset(function)
            self.execute(ddl)
            self._functions[function] = ddl
