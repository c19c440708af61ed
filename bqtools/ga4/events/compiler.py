"""Compile the options of `ga4_events` into its SQL, the options that it carries, and its assertion."""

from typing import Any, Literal

from bqtools.errors import ConfigError
from bqtools.ga4.events.columns import CLUSTERING, DESCRIPTIONS, TABLE
from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.quality import quality_sql
from bqtools.ga4.events.transform import transform_sql
from bqtools.ga4.events.watched import watched_lookups
from bqtools.ga4.events.wildcards import Wildcard, wildcards
from bqtools.sql import ResourceId
from bqtools.transform import Check, FlowContext, Transform


def compile_events(options: EventsOptions, context: FlowContext) -> Transform:
    if not context.source.is_sharded:
        raise ConfigError(f"ga4_events reads a sharded export: write the source as {context.source.sibling('events_')}")
    export = wildcards(context.source, options.included_export_types.kinds, context.absent_export_types)
    return Transform(
        sql=transform_sql(options, export, context.destination.project, context.exact_lookups),
        execution_options=_execution_options(options, context.destination.project),
        destination_table_options=_table_options(options, context),
        checks=_checks(options, export, context.destination),
    )


def _execution_options(options: EventsOptions, project: str) -> dict[str, Any]:
    carried: dict[str, Any] = {
        "lookback_days": options.lookback_days,
        "lookahead_days": options.buffer_days,
        "time_zone": options.timezone,
        "export_types": options.included_export_types.kinds,
        "daily_supersedes": True,
    }
    if options.enrichments:
        carried["lookups"] = watched_lookups(options, project)
    looked_up = {name.lower() for each in options.enrichments for name in (*each.join_key, *each.columns)}
    feeds_others = bool(options.custom_steps) or "data_is_final" in looked_up
    is_used = "data_is_final" in options.columns or "data_is_final" in looked_up
    if options.data_is_final.detection_method == "day_threshold" and is_used:
        carried["settle_after_days"] = options.data_is_final.day_threshold
        if not feeds_others:
            carried["settle_updates"] = {"data_is_final": "TRUE"}
    return carried


def _table_options(options: EventsOptions, context: FlowContext) -> dict[str, Any]:
    texts = {name: text.format(timezone=options.timezone) for name, text in DESCRIPTIONS.items()}
    texts |= {column.lower(): f"The event parameter {param.name}." for column, param in options.promoted.items()}
    for enrichment in options.enrichments_of("row"):
        lookup = f"From {enrichment.table(context.destination.project)}, by {', '.join(enrichment.join_key)}."
        for name in map(str.lower, enrichment.columns):
            texts[name] = f"{lookup} Where that has no value: {texts[name]}" if name in texts else lookup
    return {
        "partition_expression": "event_date",
        "clustering_column_list": [name for name in CLUSTERING if name in options.columns],
        "description": TABLE.format(source=f"{context.source}*"),
        "labels": {"bqtools_model": "ga4_events"},
        "column_descriptions": {name: texts[name.lower()][:1024] for name in options.columns},
    }


def _checks(options: EventsOptions, export: list[Wildcard], destination: ResourceId) -> tuple[Check, ...]:
    if options.custom_steps and not options.daily_quality:
        return ()  # The steps may have removed columns that the check names.
    sql = quality_sql(options, export, destination)
    on_failure: Literal["fail", "warn"] = "warn" if options.daily_quality == "warn" else "fail"
    return (Check("daily_quality", sql, on_failure, enabled=bool(options.daily_quality)),)
