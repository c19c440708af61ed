"""What an edit means for the table that a flow has built already."""

import json
from typing import Any

from google.api_core.exceptions import BadRequest, NotFound
from google.cloud import bigquery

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


def carried_options(function: Definition) -> dict[str, Any] | None:
    """The JSON that a `<transform>_options` function returns; None if someone has rewritten it."""
    try:
        options = json.loads(json.loads(function.body.removeprefix("JSON ")))
    except (ValueError, TypeError):
        return None
    return options if isinstance(options, dict) else None
