"""What an edit means for the table that a flow has built already."""

import json
from collections.abc import Sequence

from google.api_core.exceptions import BadRequest, NotFound
from google.cloud import bigquery

from bqtools.cloud.schemas import type_of
from bqtools.config.flow import Flow
from bqtools.deploy.live import Definition
from bqtools.records import built_dates, preview
from bqtools.text import date_ranges, plural


def _full_run(flow: Flow) -> str:
    return f"`bqtools run {flow.parent or flow.name} --mode full`"


def dates_note(client: bigquery.Client, flow: Flow) -> list[str]:
    """Which built dates keep the rows of the old transform."""
    try:
        built = set(built_dates(client, flow))
    except (BadRequest, NotFound):
        return [f"{flow.name}: dates that are built already stay as they were until {_full_run(flow)}."]
    try:
        planned = preview(client, flow)
    except (BadRequest, NotFound):
        planned = {"dates": [], "held_dates": []}  # The live transform may be the very thing that is broken.
    if flow.execution_options.get("on_transform_change") == "rebuild":
        kept = built & set(planned["held_dates"])
        notes = [f"{flow.name}: the next run rebuilds {date_ranges(built - kept)}."] if built - kept else []
        return notes + ([f"{flow.name}: {date_ranges(kept)} stay as they were: their source is gone."] if kept else [])
    kept = built - set(planned["dates"])
    if not kept:
        return []
    return [
        f"{flow.name}: the edit leaves {plural(len(kept), 'date')} as built by the old transform "
        f"({date_ranges(kept)}). To rebuild them: {_full_run(flow)}."
    ]


def schema_notes(client: bigquery.Client, flow: Flow, schema: Sequence[bigquery.SchemaField]) -> list[str]:
    live = {column.name.lower(): type_of(column) for column in client.get_table(str(flow.destination)).schema}
    wanted = {column.name.lower(): type_of(column) for column in schema}
    differences = {
        "adds the columns {}.": [name for name in wanted if name not in live],
        "no longer gives the columns {}.": [name for name in live if name not in wanted],
        f"changes the type of {{}}: runs fail until {_full_run(flow)}.": [
            name for name in wanted if live.get(name, wanted[name]).lower() != wanted[name].lower()
        ],
    }
    return [f"{flow.name}: the edit {text.format(', '.join(names))}" for text, names in differences.items() if names]


def carried_options(function: Definition) -> dict[str, object] | None:
    """The JSON that a `<transform>_options` function returns; None if someone has rewritten it."""
    try:
        options = json.loads(json.loads(function.body.removeprefix("JSON ")))
    except (ValueError, TypeError):
        return None
    return options if isinstance(options, dict) else None


def table_options_note(flow: Flow, live: Definition, wanted: Definition) -> list[str]:
    before, after = ((carried_options(function) or {}).get("destination_table_options") for function in (live, wanted))
    if before == after:
        return []
    return [f"{flow.name}: the new destination_table_options reach the table with {_full_run(flow)}."]
