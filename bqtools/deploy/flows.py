"""Plan the tables and routines of one region's flows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy import expiry, source_limit, table_options
from bqtools.deploy.changes import OPTIONS, TABLE_OPTIONS, Change, Edit, Plan, Stage, Step, diff
from bqtools.deploy.draft import Draft
from bqtools.deploy.existing import check_existing
from bqtools.deploy.flow_checks import FlowChecks
from bqtools.deploy.flow_steps import FlowSteps
from bqtools.deploy.live import Definition, LiveDataset, carried_options
from bqtools.deploy.owners import Owner, note_lost_upstream, owner_id, rival_problem
from bqtools.deploy.probe import Probe
from bqtools.deploy.take_back import take_back
from bqtools.deploy.views import edited_views
from bqtools.files.tables import declared_columns, table_statements
from bqtools.library.own_tables import own_table, state_table
from bqtools.library.ownership import is_marked
from bqtools.sql import ResourceId
from bqtools.sql.routine import Routine
from bqtools.text import price, size
from bqtools.transform import TransformRoutines


def datasets_of(flow: Flow) -> list[str]:
    """The datasets that a deploy of the flow may write to."""
    return [flow.destination.dataset_id, *([flow.source.dataset_id] if flow.sample else [])]


@dataclass(frozen=True)
class FlowPlanner:
    site: Site
    region: str
    datasets: Mapping[str, LiveDataset]
    probe: Probe
    check_unchanged: bool

    @property
    def client(self) -> bigquery.Client:
        return self.probe.client

    @cached_property
    def _checks(self) -> FlowChecks:
        return FlowChecks(self.site, self.region, self.probe)

    def plan(self, flows: Sequence[Flow]) -> Plan:
        views = edited_views(self.probe.live, flows)
        drafts = [self._draft(flow, views) for flow in flows]
        side_by_side(self._check_existing, drafts)
        bystanders = self._checks.run(drafts)
        FlowSteps(self.probe, self.datasets).add_to(drafts)
        side_by_side(self._finish, drafts)
        side_by_side(self._note_edit, [*drafts, *bystanders])
        plan = Plan(take_back=partial(take_back, self.site))
        for draft in (*drafts, *bystanders):
            plan.extend(draft.plan)
        return plan

    def _exists(self, table: ResourceId) -> bool:
        return table.name in self.datasets[table.dataset_id].tables

    def _live(self, routine: ResourceId) -> Definition | None:
        return self.datasets[routine.dataset_id].routines.get(routine.name)

    def _owner(self, flow: Flow) -> Owner | None:
        return Owner.of(self._live(owner_id(flow.destination)))

    def _draft(self, flow: Flow, edited_views: set[str]) -> Draft:
        """What differs, by the listings alone."""
        routines = flow.routines()
        draft = Draft.of(self.site, flow, routines=routines, is_new=not self._exists(flow.destination))
        draft.changes = self._changes(flow, routines) if routines else {}
        draft.has_new_query = draft.destination in edited_views
        draft.edited_views = [view for view in flow.views if view in edited_views]
        draft.deployed_kind = self._deployed_kind(flow)
        # A state table alone does not say which kind of flow has kept it.
        has_state = flow.is_dated and self._exists(state_table(flow.destination))
        is_known = draft.deployed_kind == flow.kind if flow.kind == "view" else draft.deployed_kind or has_state
        draft.is_taking_over = not (draft.is_new or is_known)
        if routines and self._is_someone_elses(routines):
            draft.refuse(
                f"{flow.transform_id} exists and bqtools did not make it: rename or drop it, "
                "or name it as the flow's `transform`."
            )
        if draft.is_new and self._exists(aside := own_table(flow.destination, "old")):
            draft.refuse(
                f"a swap has set its table aside as {aside}. Deploy once that run has ended. If it was stopped, "
                f"`bqtools run {flow.parent or flow.name}` or its next scheduled run brings the table back."
            )
        if problem := rival_problem(self.site, flow, self._owner(flow)):
            draft.refuse(problem)
        # A flow whose function is given by id shows a change in nothing but its record.
        is_recorded = self._record_change(flow)[1] is None
        draft.is_audited = self.check_unchanged or draft.has_changes or not (routines or is_recorded)
        if flow.kind == "view" and (draft.is_new or draft.has_new_query):
            self.probe.views[draft.destination] = flow.view_sql
        elif draft.is_new:
            self.probe.tables[draft.destination] = None
        if routines and not draft.is_new and flow.transform_id in draft.changes:
            self.probe.edited[str(flow.transform_id)] = routines.transform
        self._plan_inputs(draft)
        return draft

    def _deployed_kind(self, flow: Flow) -> str | None:
        """A deploy that died, and one of bqtools 0.1, left only the transform."""
        if owner := self._owner(flow):
            return owner.kind
        if flow.transform and (function := self._live(flow.transform_id)):
            return "incremental" if function.arguments else "table" if flow.is_dated else flow.kind
        return None

    def _check_existing(self, draft: Draft) -> None:
        if draft.is_new or draft.plan.problems:
            return
        destination = draft.flow.destination
        table: bigquery.Table | None = self.datasets[destination.dataset_id].listed[destination.name]
        if draft.is_taking_over or draft.changes_kind:
            table = self.probe.live.table(destination)
        if table:
            check_existing(draft, table)

    def _plan_inputs(self, draft: Draft) -> None:
        """The tables that must exist before a transform can be created over them."""
        flow = draft.flow
        statements = table_statements(flow.destination) if flow.files else {}
        if flow.sample:
            statements = {flow.source: flow.sample.statement(flow.source)}
        for wave, (table, statement) in enumerate(statements.items(), start=-len(statements)):
            if not self._exists(table) and str(table) not in self.probe.tables:
                self.probe.tables[str(table)] = flow.sample.sql if flow.sample else declared_columns(statement)
                detail = "sample data" if flow.sample else "empty"
                change = Change("create", "table", str(table), self.region, flow.name, detail=detail)
                draft.plan.steps.append(
                    Step(Stage.CREATE, partial(self.client.query_and_wait, statement), change, wave)
                )

    def _is_someone_elses(self, routines: TransformRoutines) -> bool:
        """An edit in the console may have dropped the transform's description, so its options vouch for it too."""
        transform, options = self._live(routines.transform.id), self._live(routines.options.id)
        if transform is None or is_marked(transform.description):
            return False
        return options is None or not is_marked(options.description)

    def _changes(self, flow: Flow, routines: TransformRoutines) -> dict[ResourceId, Change]:
        dataset = self.datasets[flow.destination.dataset_id]
        changes = {}
        for routine in routines:
            if change := dataset.change_for(routine, self.region, flow.name):
                changes[routine.id] = change
        options = routines.options
        if options.id in changes and (live := self._live(options.id)):
            changes[options.id] = _with_readable_diff(changes[options.id], live, Definition.of_routine(options))
        return changes

    def _finish(self, draft: Draft) -> None:
        dataset = self.datasets[draft.flow.destination.dataset_id]
        if draft.is_new:
            expiry.check_new_table(self.probe, draft, dataset)
        else:
            self._plan_table_options(draft, dataset)
        record, change = self._record_change(draft.flow)
        if change:
            # After the table's options, so that a deploy that dies in between still knows what to remove.
            write = partial(self.client.query_and_wait, record.ddl)
            draft.plan.steps.append(Step(Stage.REPLACE, write, change, OPTIONS))
        note_lost_upstream(draft, self.datasets, self.probe.live if draft.reads else None)

    def _has_new_code(self, draft: Draft) -> bool:
        """Comments and white space are no edit."""
        if draft.has_new_query or draft.edited_views or draft.routines is None:
            return draft.is_edited
        live = self._live(draft.flow.transform_id)
        return draft.is_edited and not (live and live.has_code_of(Definition.of_routine(draft.routines.transform)))

    def _note_edit(self, draft: Draft) -> None:
        flow, estimate = draft.flow, partial(self._checks.queries.estimate, draft.sql)
        if draft.plan.problems or not (self._has_new_code(draft) or (draft.is_taking_over and not flow.is_dated)):
            return
        if draft.edited_views and flow.kind != "view":
            draft.note(f"the edit of {', '.join(draft.edited_views)} is an edit of this flow too.")
        if flow.is_dated:
            if flow.transform:
                # The live options may not know yet which table lies behind the source.
                flow = replace(flow, transform=replace(flow.transform, source=flow.source))
            if not draft.changes_kind:
                draft.plan.edits.append(Edit(flow, estimate, draft.last_copies))
            return
        draft.plan.undated_edits.append(flow.name)
        if flow.kind == "table" and not draft.is_taking_over:
            read = estimate()
            cost = "" if read is None else f", reading about {size(read)} ({price(self.site.price(read))})"
            draft.note(f"after the edit, its next run refreshes the table{cost}.")
            source_limit.note_refresh_limit(draft, read)

    def _record_change(self, flow: Flow) -> tuple[Routine, Change | None]:
        record = Owner.after_deploy(self.site, flow, self._owner(flow)).routine(flow.destination)
        change = self.datasets[record.id.dataset_id].change_for(record, self.region, flow.name)
        return record, change and replace(change, diff="", detail="its project and table options")

    def _plan_table_options(self, draft: Draft, dataset: LiveDataset) -> None:
        flow, before = draft.flow, self._declared_before(draft)
        options = flow.destination_table_options
        # A listing has no descriptions, but all that a flow without options needs.
        table = self.probe.live.table(flow.destination) if options or before else dataset.listed[flow.destination.name]
        if table is None:
            return
        updates = table_options.updates_for(table, options, before)
        expiry.check_shortening(self.probe, draft, table, updates, before)
        expiry.note_unstated(draft, table, updates)
        table_options.note_layout(draft, table, before)
        if updates:
            apply = partial(table_options.apply_updates, self.client, draft.destination, updates)
            change = table_options.change_for(draft, table, updates)
            draft.plan.steps.append(Step(Stage.REPLACE, apply, change, TABLE_OPTIONS))

    def _declared_before(self, draft: Draft) -> Mapping[str, object] | None:
        """The table options of the last deploy. One that left no record may have left them with the transform."""
        if owner := self._owner(draft.flow):
            return owner.table_options
        function = draft.routines and self._live(draft.routines.options.id)
        carried = function and carried_options(function)
        return carried.get("destination_table_options") or {} if carried else None


def _with_readable_diff(change: Change, live: Definition, wanted: Definition) -> Change:
    """Options are deployed as one long JSON literal; show them a key to a line."""
    before, after = carried_options(live), carried_options(wanted)
    if before is None or before == after:
        return change
    return replace(change, diff=diff(*(json.dumps(o, indent=2, ensure_ascii=False) for o in (before, after))))
