"""What is known of a table's columns before any test gives it rows."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from graphlib import TopologicalSorter

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.annotate_types import annotate_types

from bqtools.config.flow import Flow
from bqtools.files.tables import landing_script
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.schema import EXPORT
from bqtools.testing.bench import Bench, UnknownFunctionError
from bqtools.testing.builds import Build
from bqtools.testing.names import name_of, parsed, table_of
from bqtools.testing.results import FlowError
from bqtools.testing.scene import Scene, Setting, reads_itself, sql_of, tables_read
from bqtools.testing.shapes import Shape
from bqtools.testing.tables import Tables

Live = Callable[[str], list[bigquery.SchemaField] | None]
"""Gives the schema of a table in the user's project, if that may be asked and has the table."""
# Another flow's trouble is for its own tests to report.
_TROUBLE = (FlowError, UnknownFunctionError, GoogleAPICallError)
_TYPED_BY_ITSELF = (exp.Cast, exp.Count, exp.CountIf, exp.Date, exp.Predicate, exp.TimeToStr)


class Schemas:
    def __init__(self, setting: Setting, bench: Bench, live: Live) -> None:
        self._setting, self._bench, self._live = setting, bench, live
        self._known: dict[str, Shape] = {}
        self._readers: dict[str, list[Flow]] = {}
        for flow in (flow for flow in setting.flows if flow.is_dated):
            self._readers.setdefault(table_of(name_of(flow.dated_context.source)), []).append(flow)

    def of(self, table: str) -> Shape:
        """A shape that the caller may change. Finding it may replace any table on the engine."""
        needs: dict[str, list[str]] = {}
        waiting = [table]
        while waiting:
            if (each := waiting.pop()) not in needs and each not in self._known:
                needs[each] = self._inputs(each)
                waiting += needs[each]
        for each in TopologicalSorter(needs).static_order():
            if each not in self._known:
                flow = self._setting.builders.get(each)
                self._known[each] = self._of_destination(flow) if flow else self._of_source(each)
        return deepcopy(self._known[table])

    def _inputs(self, table: str) -> list[str]:
        flow = self._setting.builders.get(table)
        with suppress(FlowError):
            return tables_read(flow) if flow and flow.transform else []
        return []

    def _of_source(self, table: str) -> Shape:
        readers = self._readers.get(table, [])
        if any(isinstance(flow.model, Ga4Events) for flow in readers):
            return Shape.of_table(table, [bigquery.SchemaField.from_api_repr(each.to_api_repr()) for each in EXPORT])
        if landing := next((flow for flow in readers if flow.files), None):
            statement = parsed(landing_script("raw_table", landing.destination).partition(";")[0])
            columns = exp.DataType(this=exp.DType.STRUCT, expressions=statement.this.copy().expressions)
            return Shape.of_type(table, columns) or Shape(table, "STRUCT")
        if schema := self._live(table):
            return Shape.of_table(table, schema)
        for flow in readers:
            with suppress(*_TROUBLE):
                if flow.sample and not tables_read(flow, flow.sample.sql):
                    self._bench.provide_functions(flow.sample.sql, flow)
                    return Shape.of_table(table, self._bench.columns(flow.sample.sql))
        return Shape(table, "STRUCT")

    def _of_destination(self, flow: Flow) -> Shape:
        """The transform goes before the live table, which may be from before an edit."""
        table = str(flow.destination)
        with suppress(*_TROUBLE):
            if flow.transform and all(self._known[each].is_complete for each in tables_read(flow)):
                return Shape.of_table(table, self._dry_run(flow))
        schema = self._live(table)
        live = Shape.of_table(table, schema) if schema else Shape(table, "STRUCT")
        with suppress(FlowError, SqlglotError):
            if flow.transform and (outline := _outline(table, sql_of(flow))):
                for key, column in outline.members.items():
                    outline.members[key] = column if column.kind else live.members.get(key, column)
                return outline
        return live

    def _dry_run(self, flow: Flow) -> list[bigquery.SchemaField]:
        known = {table: deepcopy(self._known[table]) for table in tables_read(flow)}
        if reads_itself(flow):
            known[str(flow.destination)] = Shape(str(flow.destination), "STRUCT")
        tables = Tables(Scene(flow, {table: [] for table in known}), known)
        tables.create(self._bench)
        return Build(self._bench, flow, tables).columns


def _outline(table: str, sql: str) -> Shape | None:
    """A query's columns by its text alone: their names, and the types that do not depend on what it reads."""
    query = annotate_types(parsed(sql).copy(), dialect="bigquery")
    if not isinstance(query, exp.Query) or any(each.is_star or not each.alias_or_name for each in query.selects):
        return None
    if isinstance(query, exp.SetOperation) and query.args.get("by_name"):
        return None
    members = {}
    for column in query.selects:
        name = column.alias_or_name
        is_certain = isinstance(query, exp.Select) and isinstance(column.unalias(), _TYPED_BY_ITSELF)
        members[name.lower()] = (is_certain and column.type and Shape.of_type(name, column.type)) or Shape(name)
    return Shape(table, "STRUCT", members, is_closed=True)
