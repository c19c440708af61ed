"""Keep an expiry from deleting history that nobody asked it to delete. An expiry that is written as null is never."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, timedelta
from typing import Any

from google.cloud import bigquery

from bqtools.deploy.draft import Draft
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.probe import Probe
from bqtools.deploy.table_rules import planned_partitioning
from bqtools.library.own_tables import is_own
from bqtools.library.routines import deployed_id
from bqtools.sql import identifier, literal
from bqtools.text import date_ranges, plural

PARTITIONS, TABLE = "partition_expiration_days", "expiration_timestamp"
DAY_MS = 86_400_000
# The library overrides a dataset's default with these, which mean never.
_FAR_DAYS, _FAR_YEAR = 365_000, date.max.year


def _moment(value: object) -> datetime:
    """To the millisecond, as BigQuery keeps it. Without a zone it is UTC."""
    parsed = datetime.fromisoformat(str(value))
    parsed = parsed.replace(microsecond=parsed.microsecond // 1000 * 1000, tzinfo=parsed.tzinfo or UTC)
    return parsed.astimezone(UTC)


def declared_expiry(options: Mapping[str, Any]) -> dict[str, Any]:
    """The expiries that the options state, as a table would report them."""
    readers: dict[str, Callable[[Any], object]] = {
        PARTITIONS: lambda days: round(days * DAY_MS) / DAY_MS,
        TABLE: _moment,
    }
    return {key: options[key] and read(options[key]) for key, read in readers.items() if key in options}


def live_expiry(table: bigquery.Table) -> dict[str, Any]:
    span = table.time_partitioning and table.time_partitioning.expiration_ms
    return {
        PARTITIONS: span / DAY_MS if span and span < _FAR_DAYS * DAY_MS else None,
        TABLE: table.expires if table.expires and table.expires.year < _FAR_YEAR else None,
    }


def _choice(key: str) -> str:
    return f"In destination_table_options, set `{key}: null` to keep all history, or set the expiry that you want."


def check_new_table(probe: Probe, draft: Draft, dataset: LiveDataset) -> None:
    """A partitioned table takes its dataset's default for partitions, or failing that the one for tables."""
    key, span = PARTITIONS, dataset.default_partition_expiration_ms
    if not span or not (draft.flow.is_dated or planned_partitioning(draft.table_options) == "time"):
        key, span = TABLE, dataset.default_table_expiration_ms
    if span and key not in draft.table_options and not is_own(draft.flow.destination):
        what = "its dates when they are" if key == PARTITIONS else "the whole table when it is"
        what = "the view when it is" if draft.flow.kind == "view" else what
        draft.refuse(
            f"{draft.destination} would take the default expiry of its dataset, and BigQuery would delete {what} "
            f"{span / DAY_MS:g} days old. {_choice(key)}"
        )
    if end := draft.table_options.get(TABLE):
        _refuse_past(draft, _moment(end), _now(probe))


def note_unstated(draft: Draft, table: bigquery.Table, updates: Mapping[str, Any]) -> None:
    for key, value in live_expiry(table).items():
        if value and key not in draft.table_options and key not in updates:
            what = f"its dates when they are {value:g} days old" if key == PARTITIONS else f"it on {value:%Y-%m-%d}"
            draft.note(
                f"{draft.destination} has an expiry that the flow does not state: BigQuery deletes {what}. "
                f"{_choice(key)}"
            )


def check_shortening(
    probe: Probe, draft: Draft, table: bigquery.Table, updates: Mapping[str, Any], before: Mapping[str, Any] | None
) -> None:
    """Say what an earlier end deletes. `before` is what the last deploy declared, if that is known.

    Only an expiry that this very deploy brings is applied. One that was declared before and is not on the table has
    never deleted anything, and its author may not expect it to.
    """
    for key, live in live_expiry(table).items():
        wanted = updates.get(key)
        if wanted is None or (live and live <= wanted):
            continue
        now, dates = _now(probe), _dates(probe, draft, table)
        if key == PARTITIONS:
            gone = [day for day in dates if day < (now - timedelta(wanted)).date()]
            effect = f"deletes {plural(len(gone), 'date')} at once" + (f" ({date_ranges(gone)})" if gone else "")
            value = f"{wanted:g}"
        else:
            _refuse_past(draft, wanted, now)
            what = f"whole table, which has {plural(len(dates), 'date')}," if draft.flow.is_dated else draft.flow.kind
            effect = f"deletes the {what} on {wanted:%Y-%m-%d}"
            value = f"TIMESTAMP '{wanted}'"
        if before is not None and declared_expiry(before).get(key) in (None, live):
            draft.note(f"setting {key} {effect}.")
        else:
            draft.refuse(
                f"{key} is declared, but the table does not have it, and applying it {effect}. Remove it from the flow "
                f"to keep that history, or apply it: ALTER {table.table_type} {identifier(draft.destination)} "
                f"SET OPTIONS ({key} = {value})."
            )


def _refuse_past(draft: Draft, end: datetime, now: datetime) -> None:
    if end <= now:
        draft.refuse(f"{TABLE} is in the past, so BigQuery would delete the table at once: remove it, or move it.")


def _now(probe: Probe) -> datetime:
    """By BigQuery's clock. The query is free."""
    [[now]] = probe.client.query_and_wait("SELECT CURRENT_TIMESTAMP()")
    return _moment(now)


def _dates(probe: Probe, draft: Draft, table: bigquery.Table) -> list[date]:
    """Those that have rows. The library's own query finds them, also before the library is deployed."""
    if not (table.num_rows and table.time_partitioning):
        return []
    function = identifier(deployed_id(draft.flow.library, "partitions_sql"))
    [[partitions]] = probe.client.query_and_wait(probe.script(f"SELECT {function}({literal(draft.destination)})"))
    sql = f"SELECT partition_date FROM ({partitions}\n) WHERE partition_date IS NOT NULL AND row_count > 0"
    return [row[0] for row in probe.client.query_and_wait(probe.script(sql))]
