"""The execution options of one command, checked, and shared out among flows of any kind."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any

from pydantic import ValidationError

from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.library.days import parse_day
from bqtools.library.options import ExecutionOptions, of_other_modes
from bqtools.library.undated import for_undated
from bqtools.records import has_lower_bound
from bqtools.text import nearest

# A helper table has columns, windows and checks of its own, so only the options that steer a run reach it.
_FOR_HELPERS = {
    "execution_mode",
    *of_other_modes(ExecutionOptions.model_fields, None),
    "dry_run",
    "batch_days",
    "max_source_gb",
    "max_rebuild_gb",
    "max_overrun",
    "allow_history_loss",
    "decision",
    "on_transform_change",
}
_UP_TO_DATE = {"on_transform_change": "rebuild", "max_source_gb": 1e9, "max_rebuild_gb": 1e9}
# A command with one of these is about some dates, and so accepts no loss in a table that has none.
_LIMITS_ON_DATES = {"start_date", "end_date", "earliest_date", "latest_date"}
_ACCEPT_LOSS = {"allow_history_loss", "decision"}


def checked_options(written: Mapping[str, Any]) -> dict[str, Any]:
    """Refuse bad options before anything is ingested, billed or logged as a failed run. Dates imply `date_range`."""
    given = {key: value for key, value in written.items() if value is not None}
    if unknown := given.keys() - ExecutionOptions.model_fields.keys():
        key = min(unknown)
        raise ConfigError(f"There is no execution option `{key}`. {nearest(key, list(ExecutionOptions.model_fields))}")
    if given.keys() & {"start_date", "end_date"}:
        given.setdefault("execution_mode", "date_range")
    try:
        options = ExecutionOptions(**given)
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0])
        raise ConfigError(f"{key} cannot be {given[key]!r}: {first['msg']}.") from None
    for key, mode in of_other_modes(given, options.execution_mode).items():
        raise ConfigError(f"{key} belongs to the mode {mode}, not {options.execution_mode}: leave one out.")
    # Against a fixed date, a relative one depends on the flow's time zone, so the run itself compares those.
    is_comparable = type(options.start_date) is type(options.end_date)
    if is_comparable and options.start_date and options.end_date and options.start_date > options.end_date:
        raise ConfigError(f"start_date {options.start_date} is after end_date {options.end_date}: swap them.")
    return options.given()


def check_fit(flows: Sequence[Flow], options: dict[str, Any]) -> None:
    """Refuse an option that none of the flows would take."""
    _check_listed_sources(flows, options)
    kinds = {flow.is_dated for flow in flows}
    if kinds == {True} and options.get("refresh_daily"):
        raise ConfigError("refresh_daily is for a table or view, and these flows are dated: leave it out.")
    if kinds == {False} and (untaken := sorted(options.keys() - for_undated(options).keys())):
        key = next((key for key in untaken if key != "execution_mode"), "the mode date_range")
        names = ", ".join(flow.name for flow in flows)
        raise ConfigError(f"{key} is for dated flows, and a table or view has no dates ({names}): leave it out.")


def options_of(site: Site, flow: Flow, options: dict[str, Any]) -> dict[str, Any]:
    """Beside a range of dates, a table gets its ordinary run, and so follows what the range has changed."""
    if not flow.is_dated:
        left_out = _ACCEPT_LOSS if options.keys() & _LIMITS_ON_DATES else set()
        own = {key: value for key, value in for_undated(options).items() if key not in left_out}
    elif flow.parent:
        own = _helper_options(site, flow, options)
    else:
        own = {key: value for key, value in options.items() if key != "refresh_daily"}
    if isinstance(listed := own.get("allow_history_loss"), list):
        own["allow_history_loss"] = [source for source in listed if source in _watched(flow)] or None
    return own


def _watched(flow: Flow) -> list[str]:
    return [*flow.inputs, *flow.lookups]


def _check_listed_sources(flows: Sequence[Flow], options: dict[str, Any]) -> None:
    listed, sources = options.get("allow_history_loss"), sorted({source for flow in flows for source in _watched(flow)})
    for source in listed if isinstance(listed, list) else ():
        if source not in sources:
            raise ConfigError(
                f"allow_history_loss lists {source}, which these flows do not read. {nearest(source, sources)}"
            )


def _helper_options(site: Site, flow: Flow, options: dict[str, Any]) -> dict[str, Any]:
    shared = {key: value for key, value in options.items() if key in _FOR_HELPERS}
    # Unless a lower bound holds it back, this gives the same table as `full`, and reads only what has changed.
    may_skip = shared.get("execution_mode") == "full" and flow.came_along
    if may_skip and not has_lower_bound(site.client(flow.region), flow.destination):
        return {**_UP_TO_DATE, **shared, "execution_mode": "incremental"}
    # It covers its owner's window too, or the owner's first and last dates would be built from too little.
    owner = ExecutionOptions(**site.flow(flow.parent or flow.name).execution_options)
    for key, days in (("start_date", -owner.lookback_days), ("end_date", owner.lookahead_days)):
        if key in shared:
            ordinal = parse_day(shared[key], owner.time_zone).toordinal() + days
            shared[key] = date.min + timedelta(days=min(max(ordinal, 1), date.max.toordinal()) - 1)
    return shared
