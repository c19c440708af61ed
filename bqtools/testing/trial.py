"""Run one test."""

from datetime import date, timedelta

from google.api_core.exceptions import GoogleAPICallError

from bqtools.config.flow import Flow
from bqtools.config.ids import in_project
from bqtools.errors import ConfigError
from bqtools.testing.bench import Bench, UnknownFunctionError, blaming
from bqtools.testing.builds import Build, Range, call_of, days_of
from bqtools.testing.cases import Case
from bqtools.testing.comparison import difference, plain, with_sorted_arrays
from bqtools.testing.expectation import Expectation
from bqtools.testing.results import Difference, FlowError, Offence, Row, TestResult
from bqtools.testing.scene import Setting, key_for, set_scene
from bqtools.testing.schemas import Schemas
from bqtools.testing.shapes import Shape
from bqtools.testing.tables import Tables
from bqtools.testing.written import as_text
from bqtools.text import nearest
from bqtools.transform import Check

# Of a longer range, only the days around rows are run alone.
_EVERY_DAY_UP_TO = timedelta(31)


def _label(check: Check) -> str:
    return check.name.removeprefix("assert_")


def _unordered_difference(one: list[Row], other: list[Row], columns: list[str]) -> Difference | None:
    def cut(rows: list[Row]) -> list[Row]:
        return [{name: with_sorted_arrays(row[name]) for name in columns} for row in rows]

    return difference(cut(one), cut(other))


class Trial:
    def __init__(self, case: Case, flow: Flow, setting: Setting, bench: Bench, schemas: Schemas, today: date) -> None:
        self._case, self._flow, self._setting, self._today = case, flow, setting, today
        self._bench, self._schemas = bench, schemas
        self._result = TestResult(flow.name, case.name, case.place.file, case.place.line)

    def run(self) -> TestResult:
        result = self._result
        try:
            self._compare(self._prepare())
        except UnknownFunctionError as error:
            result.status, result.errors = "invalid", [str(self._lives_in_bigquery(str(error.function)))]
        except ConfigError as error:
            result.status, result.errors = "invalid", [str(error)]
        except FlowError as error:
            result.errors.append(str(error))
            if isinstance(error.__cause__, GoogleAPICallError):
                result.notes += self._tables.guesses()
        is_wrong = result.errors or result.difference or result.day_by_day
        if result.passed and (is_wrong or any(offence.is_fatal for offence in result.offences)):
            result.status = "failed"
        return result

    def _lives_in_bigquery(self, function: str) -> ConfigError:
        name = function.removeprefix(f"{self._setting.projects[0]}.")
        return self._case.place.error(
            f"{self._flow.name} calls {function}, which lives only in BigQuery. For a scalar function, give a "
            f"stand-in under `functions`, such as `{name}: (x STRING) AS (x)`."
        )

    def _prepare(self) -> Build:
        """Put all that the flow reads on the engine."""
        case, flow = self._case, self._flow
        if not flow.is_dated and (case.start_date or case.end_date):
            raise case.place.error(f"{flow.name} is a {flow.kind}, and has no dates: remove start_date and end_date")
        self._bench.stand_ins = {
            in_project(name, project): as_text(text, "its arguments and body, such as (x INT64) AS (2 * x)")
            for name, text in case.functions.values.items()
            for project in self._setting.projects
        }
        while (fitted := (build := self._build_chain()).fitted(self._setting.written)) is not None:
            # Its SQL lacked its date column, and may read more of the given tables now.
            self._setting = self._setting.with_flow(fitted)
        return build

    def _build_chain(self) -> Build:
        """Stops early at a flow whose SQL is not whole yet."""
        self._scene = scene = set_scene(self._case, self._setting.by_name[self._flow.name], self._setting)
        own = {str(each.destination) for each in scene.flows}
        # A flow that reads its own destination decides that table's columns itself.
        known = {table: Shape(table, "STRUCT") if table in own else self._schemas.of(table) for table in scene.tables}
        self._tables = Tables(scene, known)
        self._tables.create(self._bench)
        for flow in scene.built:
            upstream = Build(self._bench, flow, self._tables)
            if upstream.lacks_date_filter:
                return upstream
            upstream.store(self._upstream_span(upstream) if flow.is_dated else None)
        return Build(self._bench, scene.flow, self._tables)

    def _compare(self, build: Build) -> None:
        result, flow = self._result, self._flow
        expectation = Expectation(self._case.expect, Shape.of_table(f"the result of {flow.name}", build.columns))
        calendar = build.calendar(self._scene.dated_tables(flow))
        span = self._span(build, calendar, expectation) if flow.is_dated else None
        if span and build.is_built_in_order:
            build.store((build.first_in_order(min(calendar | {span[0]}), span[0]), span[1]))
            rows = build.stored_rows(span)
        else:
            rows = build.rows(span)
        result.rows = len(rows)
        result.difference = difference(expectation.rows, expectation.cut(rows))
        if result.difference:
            self._explain(result.difference, calendar, {day for row in rows if (day := build.day_of_row(row))})
        self._check_assertions(build, span)
        if span and span[0] < span[1] and not build.is_built_in_order:
            self._compare_days(build, span, calendar, rows)

    def _explain(self, found: Difference, calendar: set[date], with_rows: set[date]) -> None:
        if found.unexpected and calendar and with_rows and max(with_rows) > max(calendar) and not self._case.end_date:
            self._result.notes.append(f"The given rows end on {max(calendar)}. To compare no further, set end_date.")
        if (found.missing or found.changed) and (names := self._tables.always_null()):
            self._result.notes.append(f"The SQL reads these, which no row gives a value: {', '.join(names)}.")

    def _upstream_span(self, build: Build) -> Range:
        dates = build.calendar(self._scene.dated_tables(build.flow)) | (build.dates_with_rows() or set())
        dates.update(filter(None, (self._case.start_date, self._case.end_date)))
        return build.span(dates, (None, None)) or (self._today, self._today)

    def _span(self, build: Build, calendar: set[date], expectation: Expectation) -> Range:
        """Unless the test says otherwise, it holds every row that is given, expected or returned."""
        stated, today = (self._case.start_date, self._case.end_date), (self._today, self._today)
        found = set() if all(stated) else build.dates_with_rows()
        if found is None and not calendar:
            build.rows(today)  # A fault in the SQL is the likelier cause.
            if any(self._tables.by_id[table].rows for table in self._scene.dated_tables(self._flow)):
                message = f"the given rows do not tell which dates of {self._flow.name} to build"
                raise self._case.place.error(f"{message}: set start_date and end_date")
        expected = {day for row in expectation.rows if (day := build.day_of_row(row))}
        if build.is_built_in_order and calendar:
            expected = {day for day in expected if day > min(calendar)}
        span = build.span(calendar | (found or set()) | expected, stated) or today
        self._result.start_date, self._result.end_date = span
        return span

    def _compare_days(self, build: Build, span: Range, calendar: set[date], whole: list[Row]) -> None:
        days = list(days_of(span))
        if span[1] - span[0] > _EVERY_DAY_UP_TO:
            with_rows = calendar | set(span) | {day for row in whole if (day := build.day_of_row(row))}
            near = {day + timedelta(step) for day in with_rows for step in (-1, 0, 1)}
            days = [day for day in days if day in near]
        alone = build.rows_day_by_day(days)
        columns = [column.name for column in build.columns]
        if _unordered_difference(whole, alone, columns) is None:
            return
        again = build.rows(span)
        if changing := [name for name in columns if _unordered_difference(whole, again, [name])]:
            self._result.notes.append(f"Not compared day by day, since each run changes it: {', '.join(changing)}.")
        self._result.day_by_day = _unordered_difference(
            whole, alone, [name for name in columns if name not in changing]
        )

    def _check_assertions(self, build: Build, span: Range | None) -> None:
        scene, result, meant_to_fail = self._scene, self._result, self._case.failing_assertions
        labels = [_label(check) for check in scene.checks]
        for name, place in meant_to_fail.items():
            if name not in labels:
                raise place.error(f"the test runs no assertion `{name}`. {nearest(name, labels)}")
        for check, table in scene.skipped.items():
            key = key_for(table, self._flow, self._setting)
            result.notes.append(f"The assertion {_label(check)} was not run, since the test does not give `{key}`.")
        for assertion in self._flow.execution_options.get("assertions", []):
            function = assertion if isinstance(assertion, str) else assertion["function"]
            result.notes.append(f"The assertion {function} was not run, since it lives only in BigQuery.")
        if scene.checks and not build.is_built_in_order:
            build.store(span)
        for check, label in zip(scene.checks, labels, strict=True):
            with blaming(f"the assertion {label}"):
                rows = self._bench.rows(call_of(self._bench.define(self._flow, check.sql, check.name), span))
            if label in meant_to_fail and not rows:
                result.errors.append(f"the assertion {label} is among failing_assertions, but returned no rows")
            elif rows and label not in meant_to_fail:
                result.offences.append(Offence(label, plain(rows), is_fatal=check.on_failure == "fail"))
