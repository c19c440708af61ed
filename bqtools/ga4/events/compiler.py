"""Compile the options of `ga4_events` into its SQL, the options that it carries, and its assertion."""

from typing import Any, Literal

from bqtools.errors import ConfigError
from bqtools.ga4.events.columns import CLUSTERING, DESCRIPTIONS, INPUT_OF, SESSION_COLUMNS, SESSION_INPUTS, TABLE
from bqtools.ga4.events.lookups import Lookups, join_lookups
from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.wildcards import wildcards
from bqtools.ga4.schema import EXPORT, FIELDS
from bqtools.library.templates import render_template
from bqtools.transform import Check, FlowContext, Transform

ITEM_FIELDS = [field.name for field in FIELDS["items"].fields]


def compile_events(model: EventsOptions, context: FlowContext) -> Transform:
    if not context.source.is_sharded:
        raise ConfigError(f"ga4_events reads a sharded export: write the source as {context.source.sibling('events_')}")
    shared = {
        "model": model,
        "export": FIELDS,
        "destination": context.destination,
        "wildcards": wildcards(context.source, model.included_export_types.kinds, context.absent_export_types),
    }
    return Transform(
        sql=render_template("ga4/events/transform.sql", **shared, **_layout(model)),
        execution_options=_execution_options(model),
        destination_table_options=_table_options(model, context),
        checks=_checks(model, shared),
    )


def _layout(model: EventsOptions) -> dict[str, Any]:
    """What to read, shape and join. A column that nothing needs is never read, so it is never billed."""
    row_keys, item_keys = (
        {key.lower() for enrichment in model.enrichments_of(level) for key in enrichment.join_key}
        for level in ("row", "item")
    )
    item_event_keys = [name for name in model.base_columns if name.lower() in item_keys - set(ITEM_FIELDS)]
    needed = {*map(str.lower, model.columns), *row_keys, *map(str.lower, item_event_keys), "event_id"}
    if model.custom_steps:
        needed |= {"session_id", "event_user_id", *SESSION_COLUMNS}
    shaped = [name for name in model.base_columns if name.lower() in needed]
    inputs = {INPUT_OF.get(name, name) for name in shaped if name not in model.promoted}
    inputs -= {"event_date", *SESSION_INPUTS}
    return {
        "session_fields": [FIELDS[name] for name in SESSION_INPUTS],
        "detail_fields": [field for field in EXPORT if field.name in inputs],
        "session_columns": SESSION_COLUMNS,
        "shaped": shaped,
        "row_lookups": join_lookups(model.enrichments_of("row"), {name: name for name in shaped}, model.columns),
        "item_event_keys": item_event_keys,
        "item_lookups": _item_lookups(model, item_event_keys),
    }


def _item_lookups(model: EventsOptions, event_keys: list[str]) -> Lookups | None:
    if not (model.item_list_attribution or model.enrichments_of("item")):
        return None
    base = {name: f"key_{number}" for number, name in enumerate(event_keys, 1)} | {name: name for name in ITEM_FIELDS}
    return join_lookups(model.enrichments_of("item"), base, [*ITEM_FIELDS, *model.item_columns])


def _execution_options(model: EventsOptions) -> dict[str, Any]:
    options: dict[str, Any] = {
        "lookback_days": model.lookback_days,
        "lookahead_days": model.buffer_days,
        "time_zone": model.timezone,
        "export_types": model.included_export_types.kinds,
        "daily_supersedes": True,
    }
    looked_up = {name.lower() for each in model.enrichments for name in (*each.join_key, *each.columns)}
    feeds_others = bool(model.custom_steps) or "data_is_final" in looked_up
    is_used = "data_is_final" in model.columns or "data_is_final" in looked_up
    if model.data_is_final.detection_method == "day_threshold" and is_used:
        options["settle_after_days"] = model.data_is_final.day_threshold
        if not feeds_others:
            options["settle_updates"] = {"data_is_final": "TRUE"}
    return options


def _table_options(model: EventsOptions, context: FlowContext) -> dict[str, Any]:
    texts = {name: text.format(timezone=model.timezone) for name, text in DESCRIPTIONS.items()}
    texts |= {column.lower(): f"The event parameter {param.name}." for column, param in model.promoted.items()}
    for enrichment in model.enrichments_of("row"):
        lookup = f"From {enrichment.table(context.destination.project)}, by {', '.join(enrichment.join_key)}."
        for name in map(str.lower, enrichment.columns):
            texts[name] = f"{lookup} Where that has no value: {texts[name]}" if name in texts else lookup
    return {
        "partition_expression": "event_date",
        "clustering_column_list": [name for name in CLUSTERING if name in model.columns],
        "description": TABLE.format(source=f"{context.source}*"),
        "labels": {"bqtools_model": "ga4_events"},
        "column_descriptions": {name: texts[name.lower()][:1024] for name in model.columns},
    }


def _checks(model: EventsOptions, shared: dict[str, Any]) -> tuple[Check, ...]:
    if model.custom_steps and not model.daily_quality:
        return ()  # The steps may have removed columns that the check names.
    overwritten = set(map(str.lower, model.enriched_columns("row")))
    if {"item_id", "item_revenue"} & set(map(str.lower, model.enriched_columns("item"))):
        overwritten.add("items")
    sql = render_template("ga4/events/quality.sql", **shared, trusted=set(model.columns) - overwritten)
    on_failure: Literal["fail", "warn"] = "warn" if model.daily_quality == "warn" else "fail"
    return (Check("daily_quality", sql, on_failure, enabled=bool(model.daily_quality)),)
