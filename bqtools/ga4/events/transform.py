"""The SQL of the transform: the pieces that ga4/events/transform.sql and its steps take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bqtools.ga4.events.columns import ITEM_FIELDS, SESSION_COLUMNS, SOURCE_PARAMS
from bqtools.ga4.events.fields import from_json, packed
from bqtools.ga4.events.layout import Layout, choose_layout
from bqtools.ga4.events.lookups import Lookups, join_lookups
from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.events.sessions import session_params, session_values
from bqtools.ga4.events.shards import DATES_BUILT, Dates, Shards, better_shards, shards_of
from bqtools.ga4.events.values import column_values
from bqtools.ga4.events.wildcards import Wildcard
from bqtools.ga4.schema import FIELDS, Field
from bqtools.library.templates import render_template
from bqtools.sql import ResourceId

# What item list attribution reads of the items of buffer days.
_LIST_FIELDS = ("item_id", "item_list_id", "item_list_name", "item_list_index")


@dataclass(frozen=True)
class Scan:
    """One SELECT over the export."""

    shards: Shards
    columns: dict[str, str]
    may_lack: list[str]
    """The columns that are NULL if the export does not have them."""


@dataclass(frozen=True)
class ContentHash:
    """A hash of some of the export's columns, which breaks ties between events."""

    name: str
    typed_columns: list[str]
    json_columns: list[str]


def transform_sql(
    options: EventsOptions,
    wildcards: Sequence[Wildcard],
    project: str,
    exact_lookups: Mapping[ResourceId, str],
) -> str:
    """`project` holds the lookups that name none."""
    layout = choose_layout(options)
    values = column_values(options)
    dates_read = Dates(
        f"DATE_SUB(start_date, INTERVAL {options.lookback_days} DAY)",
        f"DATE_ADD(end_date, INTERVAL {options.buffer_days} DAY)",
    )
    item_lookups = _item_lookups(options, layout)
    return render_template(
        "ga4/events/transform.sql",
        options=options,
        # lookup.sql
        lookup_tables=[(enrichment, enrichment.table(project)) for enrichment in options.enrichments],
        exact_lookups=exact_lookups,
        # read.sql
        scans=[scan for wildcard in wildcards for scan in _scans(options, layout, wildcard, dates_read)],
        better=better_shards(wildcards, dates_read),
        # parse.sql
        session_params=session_params(options),
        source_params=SOURCE_PARAMS,
        hashes=[_hash("session_hash", layout.session_fields), _hash("detail_hash", layout.detail_fields)],
        # sessions.sql
        session_values=session_values(options),
        unpacked_columns=_unpacked_columns(layout),
        own_source=from_json(FIELDS["collected_traffic_source"], "own_source"),
        session_source=from_json(FIELDS["collected_traffic_source"], "session_source"),
        # items.sql
        item_fields=ITEM_FIELDS,
        item_keys={alias: values[name] for name, alias in layout.item_keys.items()},
        item_lookups=item_lookups,
        # transform.sql
        shaped_columns={name: values[name] for name in layout.shaped_columns},
        session_columns=SESSION_COLUMNS,
        has_event_data=options.steps_use("event_data"),
        has_session_data=options.steps_use("session_data"),
        row_lookups=_row_lookups(options, layout, item_lookups),
    )


def _scans(options: EventsOptions, layout: Layout, wildcard: Wildcard, dates_read: Dates) -> list[Scan]:
    """The dates being built are read whole. The days around them give only what sessions and item lists need."""
    every_column = {field.name: packed(field) for field in layout.fields}
    if options.steps_use("event_data"):  # A custom step may read any column of any day.
        return [Scan(shards_of(wildcard, dates_read), every_column, list(every_column))]
    own = Scan(shards_of(wildcard, DATES_BUILT), every_column, list(every_column))
    if not options.lookback_days:
        return [own]
    session_columns = {field.name: packed(field) for field in layout.session_fields}
    lists = {"items": packed(FIELDS["items"], only=_LIST_FIELDS)} if options.item_list_attribution else {}
    around = shards_of(wildcard, dates_read, without=DATES_BUILT)
    return [own, Scan(around, lists | session_columns, list(session_columns))]


def _hash(name: str, fields: Sequence[Field]) -> ContentHash:
    # An empty STRUCT cannot be written, and export_type is the same for the events that are compared.
    filler = ["export_type"]
    return ContentHash(
        name,
        typed_columns=[field.name for field in fields if not field.varies] or filler,
        json_columns=[field.name for field in fields if field.varies] or filler,
    )


def _unpacked_columns(layout: Layout) -> dict[str, str]:
    """The columns that travelled as JSON under their own names, back in their shape."""
    holders = {field.name: field.name for field in layout.fields if field.varies}
    holders["session_traffic_source_last_click"] = "session_click"
    del holders["collected_traffic_source"]  # It became own_source.
    return {name: from_json(FIELDS[name], holder) for name, holder in holders.items()}


def _item_lookups(options: EventsOptions, layout: Layout) -> Lookups | None:
    """None if items pass through as they are."""
    if not (options.item_list_attribution or options.enrichments_of("item")):
        return None
    base = layout.item_keys | {name: name for name in ITEM_FIELDS}
    return join_lookups(options.enrichments_of("item"), base, [*ITEM_FIELDS, *options.item_columns])


def _row_lookups(options: EventsOptions, layout: Layout, item_lookups: Lookups | None) -> Lookups:
    base = {name: name for name in layout.shaped_columns}
    lookups = join_lookups(options.enrichments_of("row"), base, options.columns)
    if not item_lookups:
        return lookups
    return Lookups(
        columns=lookups.columns | {"items": "COALESCE(items_rebuilt.items, [])"},
        joins=["LEFT JOIN items_rebuilt ON base.event_id = items_rebuilt.event_id", *lookups.joins],
    )
