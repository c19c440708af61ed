"""Say so if a flow's next run would read more than its `max_source_gb`."""

from contextlib import suppress

from google.api_core.exceptions import BadRequest, Forbidden, NotFound

from bqtools.cloud.tables import partition_filter
from bqtools.deploy.draft import Draft
from bqtools.deploy.probe import Probe
from bqtools.deploy.query_checks import bounds
from bqtools.library.options import ExecutionOptions
from bqtools.sql import ResourceId, identifier


def note_budget(probe: Probe, draft: Draft) -> None:
    """A run judges by the size of the source's dates, with all their columns."""
    options = draft.execution_options
    if draft.mode != "incremental" or options.get("max_dates_per_run"):
        return
    limit = options.get("max_source_gb") or ExecutionOptions().max_source_gb
    gigabytes = source_bytes(probe, draft) / 1e9
    if gigabytes > limit:
        draft.note(
            f"its first run will be refused: its sources hold about {gigabytes:.3g} GB, over max_source_gb "
            f"({limit:g}). Raise that, or build less with max_dates_per_run, earliest_date or a date_range run."
        )


def note_refresh_limit(draft: Draft, read: int | None) -> None:
    limit = draft.execution_options.get("max_source_gb") or ExecutionOptions().max_source_gb
    if read and read > limit * 1e9:
        draft.note(f"a refresh of about {read / 1e9:.3g} GB is refused, as over max_source_gb ({limit:g}): raise that.")


def source_bytes(probe: Probe, draft: Draft) -> int:
    """What its sources hold on the dates that it builds, in all their columns."""
    return sum(_size(probe, draft, source) for source in draft.sources)


def _size(probe: Probe, draft: Draft, source: ResourceId) -> int:
    first, last = bounds(draft)
    if source.is_sharded:
        rows = f"{identifier(f'{source}*')} WHERE RIGHT(_TABLE_SUFFIX, 8) BETWEEN '{first:%Y%m%d}' AND '{last:%Y%m%d}'"
    elif table := probe.live.visible_table(source):
        rows = f"{identifier(source)} WHERE {partition_filter(table, (first, last))}"
    else:
        return 0
    with suppress(BadRequest, Forbidden, NotFound):
        return probe.run(f"SELECT * FROM {rows}").total_bytes_processed or 0
    return 0
