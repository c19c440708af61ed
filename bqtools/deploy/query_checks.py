"""Dry-run the transforms and assertions of one region against its tables as they will be.

A table is seen in two ways. After the deploy it has its own columns and those that the deploy adds. In the end it has
only what its transform returns: a dropped column stays as NULLs, and a new type comes with a `full` run.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.cloud.dry_runs import fault_in
from bqtools.cloud.schemas import row_of_nulls
from bqtools.cloud.tables import FIRST_PARTITION, LAST_PARTITION, partition_filter
from bqtools.config.unions import members_of
from bqtools.deploy.draft import Draft
from bqtools.deploy.own_columns import UnknownColumnsError, own_columns
from bqtools.deploy.probe import Probe, StandIns
from bqtools.deploy.table_rules import Columns, Difference, day_column, made_up_names, select_as
from bqtools.library.days import fixed_day
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine


@dataclass(frozen=True)
class Query:
    what: str
    sql: str
    file: str | None = None
    routine: Routine | None = None
    """The routine that the deploy writes for it, if it does."""


@dataclass(frozen=True)
class Alteration:
    """A table whose transform returns other columns than it has."""

    draft: Draft
    difference: Difference
    is_fresh: bool
    """This deploy is the cause."""


def bounds(draft: Draft) -> tuple[date, date]:
    """Wide enough for every source, and far enough from the calendar's ends for a window to be added."""

    def days(*keys: str) -> list[date]:
        given = (draft.execution_options.get(key) for key in keys[: 2 if draft.mode == "date_range" else 1])
        return [fixed_day(day, "UTC") for day in given if day]

    return (
        max(days("earliest_date", "start_date"), default=FIRST_PARTITION),
        min(days("latest_date", "end_date"), default=LAST_PARTITION),
    )


@dataclass(frozen=True)
class QueryChecks:
    probe: Probe
    altered: dict[str, Alteration] = field(default_factory=dict)
    after_deploy: dict[str, str] = field(default_factory=dict)
    """For each altered table, a SELECT that stands in for it."""
    in_the_end: dict[str, str] = field(default_factory=dict)

    def alterations(self, names: set[str]) -> list[Alteration]:
        return [self.altered[name] for name in sorted(names) if name in self.altered]

    def estimate(self, sql: str, start: date | None = None, end: date | None = None) -> int | None:
        """The bytes that the SQL reads for these dates, once deployed. None if BigQuery cannot tell yet."""
        if not self.probe.missing_tables(sql) and (query := self.probe.query(sql, start, end, self.after_deploy)):
            with suppress(BadRequest, NotFound):
                return int(self.probe.run(query).total_bytes_processed or 0)
        return None

    def live_transform_runs(self, draft: Draft) -> bool:
        start, end = map(literal, bounds(draft))
        try:
            self.probe.run(f"SELECT * FROM {identifier(draft.flow.transform_id)}({start}, {end})")
        except (BadRequest, NotFound):
            return False
        return True

    def check_transform(self, draft: Draft, *, is_needed: bool) -> None:
        """Upstream first. `is_needed` says that a flow that this deploy writes reads its table."""
        written = draft.routines.transform if draft.routines and draft.flow.transform_id in draft.changes else None
        query = Query("the transform", draft.sql, draft.file_of(), written)
        if draft.routines and draft.destination in draft.reads and draft.execution_options.get("previous_days"):
            self._stand_in_for_own_table(draft, query)
        columns, final = (None, None) if draft.plan.problems else self._check(draft, query)
        if not columns or not final:
            return
        draft.columns = list(columns)
        if draft.is_audited:
            self._check_names(draft, columns)
        if draft.flow.kind == "view":
            return  # Its readers are checked with its SQL written out.
        if draft.is_new:
            self.probe.tables[draft.destination] = row_of_nulls(columns)
            if difference := Difference.between(columns, final):
                self._alter(Alteration(draft, difference, is_fresh=True), row_of_nulls(columns), row_of_nulls(final))
        elif table := self.probe.live.table(draft.flow.destination):
            self._compare(draft, table, columns, final, is_needed=is_needed)

    def check_assertions(self, draft: Draft) -> None:
        """After all transforms, since an assertion may read any table."""
        for query in self._assertions(draft):
            reads = self.probe.reads(query.sql)
            if draft.is_audited or self.alterations(reads) or self._edited_views(reads):
                self._check(draft, query)

    def check_settling(self, draft: Draft, columns: Columns) -> None:
        for name, expression in (draft.execution_options.get("settle_updates") or {}).items():
            if name.lower() not in (column.name.lower() for column in columns):
                draft.refuse(f"settle_updates sets `{name}`, which the table does not have: name one of its columns.")
                continue
            value = f"IF(FALSE, {identifier(name)}, ({expression}\n))"
            sql = f"SELECT {value} FROM\n({row_of_nulls(columns)}) AS bqtools_row"
            self._check(draft, Query(f"the expression for {name} in settle_updates", sql))

    def _stand_in_for_own_table(self, draft: Draft, query: Query) -> None:
        """For a transform that reads its destination, if that is missing or lacks a column."""
        day, table = bounds(draft)[0], None if draft.is_new else self.probe.live.table(draft.flow.destination)
        if table and not (draft.is_edited and self._fails(query, day)):
            return
        live = table.schema if table else ()
        try:
            columns = own_columns(self.probe, query.sql, draft.flow.destination, day, self.after_deploy, live)
        except UnknownColumnsError as error:
            name = identifier(draft.destination)
            fix = f"CREATE TABLE {name} (<columns>) PARTITION BY <date column>"
            draft.refuse(
                f"the transform is broken, or the columns that it reads of {draft.destination} cannot be worked out: "
                f"{error}\n    If the SQL is right, CAST each column that it carries from day to day, or make them "
                f"yourself: {f'ALTER TABLE {name} ADD COLUMN <name> <type>' if table else fix}.",
                query.file,
            )
            return
        draft.reads_new_columns = len(columns) > len(live)
        if table is None:
            self.probe.tables[draft.destination] = row_of_nulls(columns)
        elif draft.policy == "extend":
            self.after_deploy[draft.destination] = self.in_the_end[draft.destination] = select_as(table, columns)
        else:
            draft.refuse(f"it reads a new column of its own table, which on_schema_change: {draft.policy} keeps out.")

    def _fails(self, query: Query, day: date) -> bool:
        try:
            self.probe.run(self.probe.query(query.sql, day, day, self.after_deploy) or "SELECT 1")
        except (BadRequest, NotFound):
            return True
        return False

    def _alter(self, alteration: Alteration, after_deploy: str, in_the_end: str) -> None:
        name = alteration.draft.destination
        self.altered[name], self.after_deploy[name], self.in_the_end[name] = alteration, after_deploy, in_the_end

    def _edited_views(self, names: set[str]) -> list[str]:
        live = self.probe.live
        return sorted(name for name in names if name in self.probe.views and live.table(ResourceId.parse(name)))

    def _assertions(self, draft: Draft) -> list[Query]:
        listed = draft.execution_options.get("assertions") or []
        by_id = [each if isinstance(each, str) else each["function"] for each in listed]
        queries = [Query(f"the assertion {function}", draft.call_of(function)) for function in by_id]
        for check, routine in own.assertions.items() if (own := draft.flow.routines()) else ():
            sql = check.sql if draft.is_selected else draft.call_of(routine.id)
            written = routine if routine.id in draft.changes else None
            queries.append(Query(f"assertion {check.name}", sql, draft.file_of(check), written))
        return queries

    def _check(self, draft: Draft, query: Query) -> tuple[Columns | None, Columns | None]:
        """The query's columns after the deploy, and in the end."""
        day, reads = bounds(draft)[0] if draft.flow.is_dated else None, self.probe.reads(query.sql)
        altered = self.alterations(reads)
        now: StandIns = self.after_deploy
        later: StandIns = self.in_the_end
        if is_view := draft.flow.kind == "view" and query.sql == draft.sql:
            now, later = self._filtered(reads, now), self._filtered(reads, later)
        text = self.probe.query(query.sql, day, day, now)
        if text is None:
            if draft.is_audited:
                draft.note(f"{query.what} is checked during the deploy, once what it reads exists.")
            return None, None
        try:
            columns = self.probe.run(text).schema
        except (BadRequest, NotFound) as error:
            fault = fault_in(text, error)
            if is_view and "Cannot query over table" in fault:
                return None, None
            if (views := self._edited_views(reads - {draft.destination})) and self._runs_now(query, day):
                together = "" if draft.is_selected else f" and deploy {draft.flow.name} too"
                draft.refuse(
                    f"the edit of {', '.join(views)} breaks {query.what}: {fault}{_not_there_yet(altered)}\n"
                    f"    Edit it to fit{together}, or keep the view as it was.",
                    query.file,
                )
            elif draft.is_audited and not self._is_accepted(query, day):
                hints = _not_there_yet(altered) + _no_dates(draft, fault)
                draft.refuse(f"{query.what} is broken: {fault}{hints}", query.file)
            return None, None
        if not altered or (final := self.probe.query(query.sql, day, day, later)) in (None, text):
            return columns, columns
        assert final
        try:
            return columns, self.probe.run(final).schema
        except (BadRequest, NotFound) as error:
            self._blame_upstream(draft, query, altered, f"breaks: {fault_in(final, error)}", "Stop using it")
            return columns, None

    def _filtered(self, reads: set[str], stand_ins: StandIns) -> StandIns:
        """A view may leave a required partition filter to its readers, but a dry run of its SQL may not."""
        selects = {name: stand_ins[name] for name in reads if name in stand_ins}
        for name in reads:
            table = self.probe.live.visible_table(ResourceId.parse(name))
            # A stand-in would hide the pseudo-columns of a table that is partitioned by ingestion time.
            layout = table and (table.time_partitioning or table.range_partitioning)
            if table and table.require_partition_filter and layout and layout.field:
                select = selects.get(name) or f"SELECT * FROM {identifier(name)}"
                selects[name] = f"{select} WHERE {partition_filter(table, (None, None))}"
        return selects

    def _is_accepted(self, query: Query, day: date | None) -> bool:
        """A column that is named like an argument defeats the probe, so the real statement has the last word."""
        return self._runs_now(query, day) and not any(name in self.probe.edited for name in self.probe.reads(query.sql))

    def _runs_now(self, query: Query, day: date | None) -> bool:
        plain = Probe(self.probe.client, {}, shared=self.probe.live).query(query.sql, day, day) or query.sql
        try:
            self.probe.run(query.routine.ddl if query.routine else plain)
        except (BadRequest, Forbidden, NotFound):  # An account that only plans may not create routines.
            return False
        return True

    def _blame_upstream(self, draft: Draft, query: Query, altered: Sequence[Alteration], fate: str, fix: str) -> None:
        causes = "; ".join(
            f"{each.draft.flow.name} {' and '.join(each.difference.misfits('fail'))}" for each in altered
        )
        together = "" if draft.is_selected else f" and deploy {draft.flow.name} too"
        text = f"{causes}, so {query.what} {fate}\n    {fix}{together}, or keep giving the column as it was."
        if query.routine or any(each.is_fresh for each in altered):
            draft.refuse(text, query.file)
        else:
            draft.note(text)

    def _check_names(self, draft: Draft, columns: Columns) -> None:
        """A dry run names such columns `f0_` or `amount_1`, but a table function is refused for them."""
        suspects = made_up_names(columns)
        words = self._words(draft.sql) if suspects else set()
        for name, problem in suspects.items():
            if name not in words and "pivot" not in words:
                draft.refuse(problem, draft.file_of())

    def _words(self, sql: str) -> set[str]:
        """Every name that the SQL could have taken a column from."""
        texts = [sql]
        for name, body in self.probe.bodies(sql).items():
            id_ = ResourceId.parse(name)
            texts += [body.sql if body else "", self.probe.tables.get(name) or "", self.after_deploy.get(name) or ""]
            if id_.is_sharded and (shards := self.probe.live.names_under(id_)):
                id_ = id_.sibling(max(shards))
            if table := self.probe.live.visible_table(id_):
                texts.append(row_of_nulls(table.schema))
        return set(re.findall(r"\w+", " ".join(texts).lower()))

    def _compare(
        self, draft: Draft, table: bigquery.Table, columns: Columns, final: Columns, *, is_needed: bool
    ) -> None:
        """Note how the flow's table will differ, for the flows that read it."""
        upstream = self.alterations(draft.reads)
        is_fresh = draft.is_edited or any(each.is_fresh for each in upstream)
        now, in_the_end = Difference.between(table.schema, columns), Difference.between(table.schema, final)
        if draft.is_selected and now.added and (is_fresh or is_needed):
            may_extend = (draft.policy == "extend" and bool(day_column(table))) or not draft.flow.is_dated
            draft.gains_columns = may_extend and not now.misfits("extend")
        if draft.reads_new_columns and not draft.gains_columns:
            draft.refuse(
                f"it reads a new column of its own table, and {' and '.join(now.misfits('extend'))}. Deploy that "
                f"first, with {draft.full_run}, and then the new column.",
                draft.file_of(),
            )
        passed_on = Difference.between(columns, final)
        is_fixed = draft.flow.is_dated and not draft.is_edited and draft.flow.model is None
        if is_fixed and (misfits := passed_on.misfits(draft.policy)):
            query = Query("the transform", draft.sql, draft.file_of())
            fate = f"{' and '.join(misfits)} too, and no longer fits its table."
            if members_of(draft.flow):
                draft.note(f"with its members, it {fate.removesuffix('.')}: runs fail until {draft.full_run}.")
            else:
                self._blame_upstream(draft, query, upstream, fate, "Edit it to return what its table should have")
        if now or in_the_end:
            gained = [column for column in columns if draft.gains_columns and column.name in now.added]
            selects = select_as(table, [*table.schema, *gained]), select_as(table, final)
            self._alter(Alteration(draft, in_the_end, is_fresh), *selects)


def _no_dates(draft: Draft, fault: str) -> str:
    if draft.flow.is_dated or not re.search(r"(?i)\b(start|end)_date\b", fault.partition("\n")[0]):
        return ""
    return (
        f"\n    A {draft.flow.kind} has no start_date and end_date: remove the filter, or make it a dated flow, with a "
        "`source` and no `kind`."
    )


def _not_there_yet(altered: Sequence[Alteration]) -> str:
    """Why a table will not have what its transform returns."""
    return "".join(
        f"\n    {each.draft.destination} gets the new {', '.join(waiting)} only with {each.draft.full_run}"
        + (f" (on_schema_change is {each.draft.policy})" if each.draft.flow.is_dated else "")
        + f". To use that, deploy and run {each.draft.flow.name} first."
        for each in altered
        if not each.draft.gains_columns and (waiting := [*each.difference.added, *each.difference.retyped])
    )
