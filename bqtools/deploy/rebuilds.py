"""What an edit means for the dates that a flow has built: the price of their rebuild, and the user's decision."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, Literal

from google.api_core.exceptions import BadRequest, NotFound

from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.tables import find_table
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.changes import Edit, Plan, Stage, Step
from bqtools.errors import ConfigError
from bqtools.library.options import ExecutionOptions
from bqtools.library.own_tables import state_table
from bqtools.library.routines import deployed_id
from bqtools.records import DateRecord, preview, read_state
from bqtools.sql import identifier, literal
from bqtools.text import date_ranges, date_runs, plural, price, size

Decision = Literal["rebuild", "keep_history"]
_NO_LIMIT_GB = 1e9
_OUTCOMES = {"rebuild": "are built by the next run", "keep_history": "stay as they are"}


@dataclass(frozen=True)
class _History:
    """The built dates of a flow, by what an edit does to them."""

    rebuilt: set[date]
    protected: set[date]
    """Adopted, kept, edited by hand or of an older format."""
    held: set[date]
    records: dict[date, DateRecord]


def plan_rebuilds(site: Site, flows: Sequence[Flow], edits: Sequence[Edit], decision: Decision | None) -> Plan:
    """A decision is about the flows that this deploy edits. If it edits none, it is about all that are selected."""
    if decision not in (None, *_OUTCOMES):
        raise ConfigError(f"decision cannot be {decision!r}: give rebuild or keep_history.")
    plan = Plan()
    for part in side_by_side(
        partial(_plan_edit, site, decision), [edit for edit in edits if _is_incremental(edit.flow)]
    ):
        plan.extend(part)
    if decision and not edits:
        plan.steps += [_decide(site, flow, decision=decision) for flow in flows if _is_incremental(flow)]
        plan.notes.append(f"Dates that wait for a rebuild {_OUTCOMES[decision]}.")
    return plan


def _is_incremental(flow: Flow) -> bool:
    """In any other mode, every run builds all of its dates anyway."""
    return ExecutionOptions(**flow.execution_options).execution_mode == "incremental"


def _plan_edit(site: Site, decision: Decision | None, edit: Edit) -> Plan:
    flow, plan = edit.flow, Plan()
    options = ExecutionOptions(**flow.execution_options)
    history = _read_history(site, flow)
    rebuildable = history.rebuilt | history.protected
    if options.on_transform_change == "keep" or decision == "keep_history":
        rebuilt = set()
    elif decision == "rebuild" or "on_transform_change" in options.model_fields_set:
        rebuilt = rebuildable
    else:
        rebuilt = history.rebuilt

    if rebuilt:
        counted = _source_bytes(site, flow, rebuilt)
        cost = _cost(site, edit, rebuilt, counted)
        plan.notes.append(f"{flow.name}: the edit rebuilds {_dates(rebuilt)}{cost}.{_followers(site, flow)}")
        limit = min(("max_rebuild_gb", "max_source_gb"), key=lambda name: getattr(options, name))
        if decision is None and counted and counted > getattr(options, limit) * 1e9:
            taken_in = f" and those of {date_ranges(rebuildable - rebuilt)}" if rebuildable - rebuilt else ""
            plan.problems.append(
                f"{flow.name}: the edit would rebuild {_dates(rebuilt)}{cost}. Their source holds {counted / 1e9:.4g} "
                f"GB, over {limit} ({getattr(options, limit):g}). Add --rebuild to rebuild these rows{taken_in}, or "
                "--keep-history to leave them as they are."
            )
        if decision is None and edit.last_copies:
            plan.problems.append(
                f"{flow.name}: the edit would empty {', '.join(edit.last_copies)} on {_dates(rebuilt)}, and the old "
                "transform no longer runs, so nothing could bring the values back. Add --keep-history to leave these "
                "dates as they are, or --rebuild to let the values go."
            )
    if options.previous_days:
        plan.problems += _restarts(site, flow, history, rebuilt, decision)
    if left := rebuildable - rebuilt:
        way = "a date range" if options.on_transform_change == "keep" else "--rebuild"
        plan.notes.append(
            f"{flow.name}: the edit leaves {_dates(left)} as built by the old transform. Run it with {way} to "
            "rebuild them."
        )
    if history.held:
        plan.notes.append(
            f"{flow.name}: {date_ranges(history.held)} stay as they were: what they were built from is gone."
        )

    if decision == "keep_history" and history.rebuilt:
        plan.steps.append(_keep_in_advance(site, flow))
    if decision:
        # Its price has been shown.
        plan.steps.append(_decide(site, flow, decision=decision, max_source_gb=_NO_LIMIT_GB))
    return plan


def _restarts(site: Site, flow: Flow, history: _History, rebuilt: set[date], decision: Decision | None) -> list[str]:
    """A total would start again from nothing if it is carried on from a date that is not rebuilt, and lacks it."""
    found = {**flow.found_options.get("definitions", {}), **flow.execution_options.get("definitions", {})}
    read = set(found.get("previous_columns", []))
    staying = [day for day, record in history.records.items() if day not in rebuilt and record.row_count]
    if not staying or not read or (table := find_table(site.client(flow.region), flow.destination)) is None:
        return []
    day = max(staying)
    opening = f"{flow.name}: {day} is not rebuilt, and the days after it would go on from NULL in"
    if new := read - {column.name.lower() for column in table.schema}:
        return [
            f"{opening} {', '.join(sorted(new))}. First give {flow.destination} that column with ALTER TABLE: rename "
            "the old one, or add it and UPDATE it to the values to go on from."
        ]
    lacking = read & {name.lower() for name in history.records[day].lacking_columns or ()}
    if lacking and decision != "rebuild":
        return [f"{opening} {', '.join(sorted(lacking))}. UPDATE it to the values to go on from, and add --rebuild."]
    return []


def _read_history(site: Site, flow: Flow) -> _History:
    client = site.client(flow.region)
    records = {day: record for day, record in read_state(client, flow.destination).items() if record.built_at}
    held = set(_preview(site, flow).get("held_dates", ())) & records.keys() if records else set()
    rebuilt = {day for day, record in records.items() if record.is_rebuilt_unasked}
    return _History(rebuilt - held, records.keys() - rebuilt - held, held, records)


def _preview(site: Site, flow: Flow, **options: Any) -> dict[str, Any]:
    """Nothing, if the live flow cannot be surveyed. That may be the very thing that this deploy mends."""
    try:
        return preview(site.client(flow.region), flow, **options)
    except (BadRequest, NotFound):
        return {}


def _source_bytes(site: Site, flow: Flow, dates: set[date]) -> int | None:
    """What a run counts against the budget: with the new window and sources, unless one of those is yet to be made."""
    span = {"execution_mode": "date_range", "start_date": min(dates), "end_date": max(dates)}
    keys = ("lookback_days", "lookahead_days", "additional_sources", "wider_windows")
    window = {key: flow.execution_options[key] for key in keys if key in flow.execution_options}
    return (_preview(site, flow, **span, **window) or _preview(site, flow, **span)).get("source_bytes")


def _cost(site: Site, edit: Edit, dates: set[date], counted: int | None) -> str:
    """BigQuery's estimate knows which columns are read. Over many ranges, one for them all has to do."""
    ranges = date_runs(dates)
    estimates = [edit.estimate(*days) for days in (ranges if len(ranges) <= 10 else [(min(dates), max(dates))])]
    # BigQuery prunes all where a filter is on a column that is yet to be added, and so stands in as NULL.
    if None not in estimates and ((read := sum(filter(None, estimates))) or not counted):
        return f", reading about {size(read)} ({price(site.price(read))})"
    return "" if counted is None else f", reading up to {size(counted)} ({price(site.price(counted))})"


def _dates(dates: set[date]) -> str:
    return f"{plural(len(dates), 'date')} ({date_ranges(dates)})"


def _followers(site: Site, flow: Flow) -> str:
    reached = {flow.name}
    for other in site.flows:
        if reached.intersection(other.upstream):
            reached.add(other.name)
    names = [other.name for other in site.flows if other.name in reached and other.name != flow.name]
    shown = ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")
    return f" Downstream, {shown} will follow, at a price of their own." if names else ""


def _keep_in_advance(site: Site, flow: Flow) -> Step:
    """Before the transform is replaced, so that no run can rebuild the dates ahead of the decision."""
    statement = (
        f"UPDATE {identifier(state_table(flow.destination))} SET rebuild_status = 'kept', rebuild_key = NULL "
        "WHERE built_at IS NOT NULL AND IFNULL(rebuild_status, 'admitted') = 'admitted'"
    )
    return Step(Stage.REPLACE, partial(site.client(flow.region).query_and_wait, statement), wave=-1)


def _decide(site: Site, flow: Flow, **options: Any) -> Step:
    # A function that bqtools did not deploy does not carry the flow's options.
    execution = options if flow.transform else flow.execution_options | options
    arguments = ", ".join(map(literal, [str(flow.source), str(flow.transform_id), str(flow.destination), execution]))
    call = f"CALL {identifier(deployed_id(flow.library, 'decide_dates'))}({arguments})"
    return Step(Stage.DECIDE, partial(site.client(flow.region).query_and_wait, call))
