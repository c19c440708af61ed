"""Run a flow's transform on the engine, over the dates that a run would build."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.schemas import type_of
from bqtools.cloud.tables import FIRST_PARTITION, LAST_PARTITION, Span
from bqtools.config.date_columns import UNKNOWN_DATE, DateColumn
from bqtools.config.fitting import with_date_column
from bqtools.config.flow import Flow
from bqtools.config.model import FlowConfig
from bqtools.deploy.own_columns import UnknownColumnsError, own_columns
from bqtools.deploy.probe import Probe
from bqtools.deploy.table_rules import chosen_column, partition_problem
from bqtools.sql import ResourceId, identifier, literal
from bqtools.testing.bench import Bench, blaming
from bqtools.testing.reads import RANGE
from bqtools.testing.results import FlowError, Row
from bqtools.testing.scene import reads_itself, sql_of
from bqtools.testing.shapes import Shape
from bqtools.testing.tables import Table, Tables

Range = tuple[date, date]
_DAY, _YEAR = timedelta(1), timedelta(366)
_ANY_DAY = date(2000, 1, 1)
_MOST_DATES = 1000
_MOST_ROUNDS = 5
_CALLS_AT_ONCE = 16
_ASKED = "bqtools_day_asked"


def days_of(span: Range) -> Iterator[date]:
    return (span[0] + _DAY * number for number in range((span[1] - span[0]).days + 1))


def call_of(function: ResourceId, span: Range | None) -> str:
    return f"SELECT * FROM {identifier(function)}({', '.join(map(literal, span or ()))})"


def day_of(value: date | None) -> date | None:
    """The partition of a DATE, DATETIME or TIMESTAMP."""
    return value.date() if isinstance(value, datetime) else value


class Build:
    """One flow on the engine, whose inputs are there."""

    def __init__(self, bench: Bench, flow: Flow, tables: Tables) -> None:
        self._bench, self.flow, self._tables = bench, flow, tables
        self._destination = str(flow.destination)
        self._own = tables.by_id[self._destination] if reads_itself(flow) else None
        with self._blame():
            if self._own:
                self._infer_columns(self._own)
            self._function = bench.define(flow, sql_of(flow))
            self.columns = self._columns() if self._own is None else self._columns_in_a_loop(self._own)
        self.date_column = self._date_column() if flow.is_dated else None

    @property
    def is_built_in_order(self) -> bool:
        return self._own is not None and self.flow.is_dated

    @property
    def lacks_date_filter(self) -> bool:
        return UNKNOWN_DATE in sql_of(self.flow)

    def fitted(self, written: Mapping[str, FlowConfig]) -> Flow | None:
        """The flow with its date column in the SQL that bqtools writes for it. None if that is there already."""
        checks = self.flow.transform.checks if self.flow.transform else ()
        if not self.date_column or not (self.lacks_date_filter or any(UNKNOWN_DATE in each.sql for each in checks)):
            return None
        types = {column.name: type_of(column) for column in self.columns}
        hides_arguments = any(name.lower() in RANGE for name in types)
        column = DateColumn(self.date_column, types[self.date_column])
        return with_date_column(self.flow, written[self.flow.name], column, hides_arguments=hides_arguments)

    def calendar(self, tables: Collection[str]) -> set[date]:
        """The dates of the rows in these given tables, and the days before them that look ahead to them."""
        zone = ZoneInfo(self.flow.execution_options.get("time_zone", "UTC"))
        dates: set[date] = set()
        for moment in (moment for table in tables for moment in self._tables.by_id[table].moments()):
            local = moment.astimezone(zone) if isinstance(moment, datetime) and moment.tzinfo else moment
            dates.update(filter(None, (day_of(moment), day_of(local))))
        dates = {day for day in dates if FIRST_PARTITION <= day <= LAST_PARTITION}
        return dates | ({min(dates) - _DAY * self.flow.window["lookahead_days"]} if dates else set())

    def dates_with_rows(self) -> set[date] | None:
        """Over all time. None if there is no end to them, as when the transform makes a row for every day."""
        if self.is_built_in_order:
            return None
        widest = self.select((FIRST_PARTITION, LAST_PARTITION))
        try:
            rows = self._bench.execute(f"SELECT DISTINCT {self._day_sql} FROM ({widest}) LIMIT {_MOST_DATES}")
        except GoogleAPICallError:
            return None
        dates = {row[0] for row in rows if row[0]}
        is_endless = any(not FIRST_PARTITION + _YEAR < day < LAST_PARTITION - _YEAR for day in dates)
        return None if is_endless or len(dates) >= _MOST_DATES - 1 else dates

    def span(self, dates: Collection[date], stated: Span) -> Range | None:
        """The range that holds these dates, less what the test leaves out."""
        known = [*dates, *filter(None, stated)]
        if not known:
            return None
        first, last = stated[0] or min(known), stated[1] or max(known)
        return stated[0] or self.first_in_order(first, first), last

    def first_in_order(self, first_input: date, first_wanted: date) -> date:
        """Where a run would start: after the days that the destination is given, or else at the first input."""
        rows = self._own.rows if self._own else []
        history = [day for row in rows if (day := self.day_of_row(row)) and day < first_wanted]
        return max(history) + _DAY if history else first_input

    def day_of_row(self, row: Row) -> date | None:
        return day_of(row.get(str(self.date_column)))

    def select(self, span: Range | None) -> str:
        call = call_of(self._function, span)
        if span and self.flow.execution_options.get("on_rows_outside_range") == "drop":
            return f"{call} WHERE {self._within(span)}"
        return call

    def rows(self, span: Range | None) -> list[Row]:
        """What a run would write. A row that it would refuse raises."""
        with self._blame(span):
            rows = self._bench.rows(self.select(span))
        if span:
            for row in rows:
                self._refuse_stray(row, span)
        return rows

    def rows_day_by_day(self, days: Sequence[date]) -> list[Row]:
        """One query makes many of the calls, which is faster than a query for each."""
        rows = []
        for start in range(0, len(days), _CALLS_AT_ONCE):
            some = days[start : start + _CALLS_AT_ONCE]
            calls = (f"SELECT {literal(day)} AS {_ASKED}, * FROM ({self.select((day, day))})" for day in some)
            try:
                found = self._bench.rows("\nUNION ALL ".join(calls))
            except GoogleAPICallError:
                # Apart, the calls tell which day fails.
                found = [{_ASKED: day, **row} for day in some for row in self.rows((day, day))]
            for row in found:
                day = row.pop(_ASKED)
                self._refuse_stray(row, (day, day))
            rows += found
        return rows

    def _refuse_stray(self, row: Row, span: Range) -> None:
        day = self.day_of_row(row)
        if not (day and span[0] <= day <= span[1]):
            raise FlowError(
                f"{self.flow.name} returned a row whose {self.date_column} is {day or 'NULL'} when asked for "
                f"{_spelt(span)}, which fails a run. Keep only the rows from start_date to end_date."
            )

    def store(self, span: Range | None) -> None:
        """Fill the destination."""
        if self.flow.kind == "view":
            with self._blame():
                self._bench.create(self._destination, f"AS {self.select(None)}", "VIEW")
        elif span and self.is_built_in_order:
            self._store_in_order(span)
        else:
            with self._blame(span):
                self._bench.create(self._destination, f"AS {self.select(span)}")

    def stored_rows(self, span: Range) -> list[Row]:
        return self._bench.rows(f"SELECT * FROM {identifier(self._destination)} WHERE {self._within(span)}")

    def _store_in_order(self, span: Range) -> None:
        if span[1] - span[0] > _YEAR:
            raise FlowError(
                f"{self.flow.name} is built one day at a time, and {_spelt(span)} is over a year: "
                "give rows that lie closer together"
            )
        table = identifier(self._destination)
        self._bench.execute(f"DELETE FROM {table} WHERE {self._day_sql} >= {literal(span[0])}")
        for day in days_of(span):
            if self.rows((day, day)):
                with self._blame((day, day)):
                    self._bench.execute(f"INSERT INTO {table} {self.select((day, day))}")

    def _columns(self) -> list[bigquery.SchemaField]:
        any_day = (_ANY_DAY, _ANY_DAY) if self.flow.is_dated else None
        return self._bench.columns(call_of(self._function, any_day))

    def _infer_columns(self, own: Table) -> None:
        """As a first deploy does. If that cannot tell, the test's rows and types for the destination must."""
        self._bench.provide_functions(sql_of(self.flow), self.flow)
        with suppress(UnknownColumnsError):
            probe = Probe(self._bench.client, {})
            self._reshape(own, own_columns(probe, sql_of(self.flow), self.flow.destination, _ANY_DAY))

    def _reshape(self, own: Table, columns: Sequence[bigquery.SchemaField]) -> bool:
        """Give the destination these columns, with the types that the test states. False if it has them already."""
        shape = Shape.of_table(own.shape.name, columns)
        shape.members |= {each.name.lower(): each for each in own.stated if each.name.lower() in shape.members}
        if shape.definitions == own.shape.definitions:
            return False
        own.shape, own.rows = shape, []
        own.read_rows()
        own.create(self._bench)
        return True

    def _columns_in_a_loop(self, own: Table) -> list[bigquery.SchemaField]:
        """A transform that reads its destination: give that the transform's columns, until they stay the same."""
        for _ in range(_MOST_ROUNDS):
            columns = self._columns()
            if not self._reshape(own, columns):
                return columns
        raise FlowError(f"the types of the columns of {self.flow.name} depend on themselves: CAST them in its SQL")

    def _date_column(self) -> str:
        options = self.flow.destination_table_options
        if problem := partition_problem(self.columns, options, None):
            raise FlowError(f"{self.flow.name}: {problem}")
        if name := chosen_column(options):
            return next(str(each.name) for each in self.columns if each.name.lower() == name.lower())
        return next(str(each.name) for each in self.columns if type_of(each) == "DATE")

    @property
    def _day_sql(self) -> str:
        return f"CAST({identifier(self.date_column)} AS DATE)"

    def _within(self, span: Range) -> str:
        return f"{self._day_sql} BETWEEN {literal(span[0])} AND {literal(span[1])}"

    def _blame(self, span: Range | None = None) -> AbstractContextManager[None]:
        subject = self.flow.sql_file or f"the transform of {self.flow.name}"
        return blaming(f"{subject}, for {_spelt(span)}," if span else subject)


def _spelt(span: Range) -> str:
    return f"{span[0]} alone" if span[0] == span[1] else f"{span[0]} to {span[1]}"
