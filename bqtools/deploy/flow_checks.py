"""Decide which of a region's flows to check, and check them upstream first."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import groupby

from bqtools.cloud.parallel import side_by_side
from bqtools.config.site import Site
from bqtools.deploy import first_run, source_limit
from bqtools.deploy.changes import Estimate
from bqtools.deploy.draft import Draft
from bqtools.deploy.empty_tables import check_empty_tables
from bqtools.deploy.probe import Probe
from bqtools.deploy.query_checks import QueryChecks, bounds
from bqtools.deploy.table_rules import Difference
from bqtools.deploy.views import passes_columns_on
from bqtools.text import price, size


class FlowChecks:
    def __init__(self, site: Site, region: str, probe: Probe) -> None:
        self.site, self.region, self.probe = site, region, probe
        self.queries = QueryChecks(probe)

    def run(self, selected: Sequence[Draft]) -> list[Draft]:
        """Returns the flows that are not selected, since an edit may break them too."""
        if not any(draft.is_audited or _follows_columns(draft) for draft in selected):
            return []
        bystanders = self._bystanders(selected) if any(draft.is_edited for draft in selected) else []
        drafts = [*selected, *bystanders]
        side_by_side(self._read, drafts)
        first_run.check_options(self.probe, [draft for draft in selected if draft.is_audited and draft.flow.is_dated])
        ordered = _in_order(drafts)
        needed = self._needed(ordered)
        for _, level in groupby(ordered, key=lambda draft: draft.depth):
            side_by_side(partial(self._check_transform, needed), level)
        side_by_side(self.queries.check_assertions, [draft for draft in drafts if not draft.plan.problems])
        return bystanders

    def _bystanders(self, selected: Sequence[Draft]) -> list[Draft]:
        """They are checked as they are deployed, not as the project has them."""
        names = {draft.flow.name for draft in selected}
        flows = [flow for flow in self.site.flows if flow.region == self.region and flow.name not in names]
        edited = {draft.destination for draft in selected if draft.has_new_query}
        drafts = [Draft.of(self.site, flow, is_selected=False) for flow in flows]
        for draft in drafts:
            draft.edited_views = [view for view in draft.flow.views if view in edited]
        return drafts

    def _read(self, draft: Draft) -> None:
        first_run.take_carried_options(self.probe, draft)
        draft.reads = self.probe.reads(draft.sql) | {*draft.flow.inputs}

    def _needed(self, ordered: Sequence[Draft]) -> set[str]:
        """The tables behind what this deploy writes. A deploy that died may have left one without its new columns."""
        needed: set[str] = set()
        for draft in reversed(ordered):
            if draft.has_changes or draft.destination in needed:
                needed |= draft.reads
            for check, routine in draft.routines.assertions.items() if draft.routines else ():
                needed |= self.probe.reads(check.sql) if routine.id in draft.changes else set()
        return needed

    def _check_transform(self, needed: set[str], draft: Draft) -> None:
        if draft.is_audited:
            first_run.check_inputs(self.probe, draft)
            check_empty_tables(self.probe, draft)
        is_needed = draft.is_selected and draft.destination in needed
        is_reached = bool(self.queries.alterations(draft.reads)) or any(map(self.probe.views.get, draft.reads))
        if not draft.plan.problems and (draft.is_audited or is_needed or is_reached or _follows_columns(draft)):
            self.queries.check_transform(draft, is_needed=is_needed)
        if draft.plan.problems and draft.is_new and draft.flow.kind == "view":
            # Its readers would only repeat the problem.
            self.probe.tables[draft.destination] = None
        if draft.columns is None or draft.plan.problems:
            return
        table = None if draft.is_new else self.probe.live.table(draft.flow.destination)
        if draft.is_audited:
            first_run.check_destination(self.probe, draft, draft.columns)
            columns = {column.name.lower(): column for column in (*(table.schema if table else ()), *draft.columns)}
            self.queries.check_settling(draft, list(columns.values()))
        elif draft.edited_views:
            first_run.check_next_run(self.probe, draft, draft.columns)
        if draft.is_new or (draft.is_taking_over and not draft.flow.is_dated):
            self._price(draft)
        elif table and draft.is_edited:
            difference = Difference.between(table.schema, draft.columns)
            _note_columns(draft, difference)
            if difference.dropped and draft.flow.is_dated and not self.queries.live_transform_runs(draft):
                draft.last_copies = tuple(difference.dropped)

    def _price(self, draft: Draft) -> None:
        if draft.flow.kind == "view":
            return
        read = self.queries.estimate(draft.sql, *(bounds(draft) if draft.flow.is_dated else ()))
        if unbuilt := [name for name in self.probe.missing_tables(draft.sql) if name != draft.destination]:
            draft.note(f"its first run can be priced once {unbuilt[0]} is built.")
        elif draft.reads_new_columns:
            held = source_limit.source_bytes(self.probe, draft)
            draft.note(
                f"its first run builds one day at a time. It reads up to {size(held)} ({price(self.site.price(held))}) "
                "of its sources, and for each day its own previous days."
            )
        elif read is not None:
            draft.plan.estimates.append(Estimate(draft.flow.name, read, self.site.price(read)))
        if draft.flow.is_dated:
            source_limit.note_budget(self.probe, draft)
        else:
            source_limit.note_refresh_limit(draft, read)


def _follows_columns(draft: Draft) -> bool:
    """BigQuery stores the columns that a view had when it was written, whatever its tables have gained since."""
    return draft.is_selected and draft.flow.kind == "view" and passes_columns_on(draft.sql)


def _in_order(drafts: Sequence[Draft]) -> list[Draft]:
    """Also by what a flow reads through a view or a function, which the project file does not show."""
    builders = {draft.destination: draft for draft in drafts}
    upstream = {
        draft: [builders[name] for name in draft.reads - {draft.destination} if name in builders] for draft in drafts
    }
    order = list(drafts)
    with suppress(CycleError):
        order = list(TopologicalSorter(upstream).static_order())
    for draft in order:
        draft.depth = 1 + max((each.depth for each in upstream[draft]), default=0)
    return sorted(drafts, key=lambda draft: draft.depth)


def _note_columns(draft: Draft, difference: Difference) -> None:
    if difference.added:
        is_ignored = draft.policy == "ignore" and draft.flow.is_dated
        ignored = f" The table ignores them until {draft.full_run}." if is_ignored else ""
        draft.note(f"the edit adds the columns {', '.join(difference.added)}.{ignored}")
    if difference.dropped:
        draft.note(f"the edit no longer gives the columns {', '.join(difference.dropped)}.")
