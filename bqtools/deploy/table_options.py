"""Compare a flow's table options with its live table, and apply those that need no rebuild."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from google.api_core.exceptions import PreconditionFailed
from google.api_core.retry import Retry, if_exception_type
from google.cloud import bigquery

from bqtools.deploy.changes import Change, diff
from bqtools.deploy.draft import Draft
from bqtools.deploy.expiry import DAY_MS, PARTITIONS, TABLE, declared_expiry, live_expiry
from bqtools.deploy.table_rules import chosen_column, day_column

Settings = dict[str, Any]
"""By option. A label is `labels.<key>`, and a column's description `column_descriptions.<name>`. None is not set."""

_LABELS, _COLUMNS, _KEY = "labels", "column_descriptions", "kms_key_name"
_PLAIN = ("description", "friendly_name", "require_partition_filter")
# A run may write to the table between the reading and the writing of its metadata.
_UNTIL_UNDISTURBED = Retry(if_exception_type(PreconditionFailed), timeout=60)


def _declared(options: Mapping[str, Any]) -> Settings:
    settings = {key: options[key] or None for key in _PLAIN if options.get(key) is not None}
    settings |= {f"{_LABELS}.{key}": value for key, value in (options.get(_LABELS) or {}).items()}
    settings |= {f"{_COLUMNS}.{name}": text or None for name, text in (options.get(_COLUMNS) or {}).items()}
    settings |= declared_expiry(options)
    if options.get(_KEY):
        settings[_KEY] = options[_KEY]
    return settings


def _live(table: bigquery.Table) -> Settings:
    """Without the settings that this table cannot take."""
    settings = {key: getattr(table, key) or None for key in _PLAIN} | live_expiry(table)
    settings |= {f"{_LABELS}.{key}": value for key, value in table.labels.items()}
    settings |= {f"{_COLUMNS}.{column.name}": column.description or None for column in table.schema}
    if encryption := table.encryption_configuration:
        settings[_KEY] = encryption.kms_key_name.partition("/cryptoKeyVersions/")[0]
    if not table.time_partitioning:
        del settings[PARTITIONS], settings["require_partition_filter"]
    return settings


def updates_for(table: bigquery.Table, options: Mapping[str, Any], before: Mapping[str, Any] | None) -> Settings:
    """What to set. What the project declared `before` and no longer does is removed, unless someone has changed it."""
    live, wanted = _live(table), _declared(options)
    withdrawn = {key: None for key, value in _declared(before or {}).items() if live.get(key) == value and key != _KEY}
    return {
        key: value
        for key, value in (withdrawn | wanted).items()
        if live.get(key) != value and (key in live or key.startswith(f"{_LABELS}."))
    }


def column_updates(table: bigquery.Table, descriptions: Mapping[str, str]) -> Settings:
    """What to set so that those of the columns that it has are described so."""
    return updates_for(table, {_COLUMNS: descriptions}, None)


def change_for(draft: Draft, table: bigquery.Table, updates: Settings) -> Change:
    def text(settings: Settings) -> str:
        return "\n".join(f"{key}: {settings[key]}" for key in sorted(updates) if settings.get(key) is not None)

    detail = ", ".join(sorted({key.partition(".")[0] for key in updates}))
    return draft.change("update", detail, diff(text(_live(table)), text(updates)))


def note_layout(draft: Draft, table: bigquery.Table, before: Mapping[str, Any] | None) -> None:
    """What only a new table can take."""
    options = draft.table_options
    column, live_column = chosen_column(options), day_column(table)
    if draft.flow.is_dated and column and column.lower() != (live_column or "").lower():
        draft.note(f"its table is partitioned on {live_column or 'no day'}, not on {column}, until {draft.full_run}.")
    expression = options.get("partition_expression")
    if draft.flow.kind == "table" and before is not None and before.get("partition_expression") != expression:
        draft.note(f"its table is partitioned by {expression or 'nothing'} from its next refresh on.")
    wanted, live = options.get("clustering_column_list"), table.clustering_fields or []
    if wanted is not None and [name.lower() for name in wanted] != [name.lower() for name in live]:
        now, then = (", ".join(names) or "nothing" for names in (live, wanted))
        draft.note(f"its table is clustered by {now}, not by {then}, until {draft.full_run}.")
    if options.get(_KEY) and not table.encryption_configuration:
        draft.note(f"its table is not encrypted with {_KEY}. Only a copy can be: `bq cp --destination_kms_key`.")


def apply_updates(client: bigquery.Client, table_id: str, updates: Settings) -> None:
    """Everything else stays as it is, such as other labels and the policy tags of columns."""
    _UNTIL_UNDISTURBED(partial(_patch, client, table_id, updates))()


def lift_inherited_expiry(client: bigquery.Client, table_id: str, options: Mapping[str, Any]) -> None:
    """CREATE skips an option that is NULL, so a new table has its dataset's default whatever the flow says."""
    if never := [key for key, value in declared_expiry(options).items() if value is None]:
        inherited = live_expiry(client.get_table(table_id))
        if updates := {key: None for key in never if inherited[key]}:
            apply_updates(client, table_id, updates)


def _patch(client: bigquery.Client, table_id: str, updates: Settings) -> None:
    table, fields = client.get_table(table_id), set()
    for key, value in updates.items():
        option, _, name = key.partition(".")
        if option == _LABELS:
            table.labels = {**table.labels, name: value}
        elif option == _COLUMNS:
            columns = [column.to_api_repr() for column in table.schema]
            table.schema = [each | {"description": value} if each["name"] == name else each for each in columns]
            option = "schema"
        elif option == PARTITIONS:
            span = value and str(round(value * DAY_MS))
            layout = table.time_partitioning.to_api_repr() | {"expirationMs": span}
            layout.pop("requirePartitionFilter", None)  # An older copy of the table's own setting.
            table.time_partitioning, option = bigquery.TimePartitioning.from_api_repr(layout), "time_partitioning"
        elif option == TABLE:
            table.expires, option = value, "expires"
        elif option == _KEY:
            table.encryption_configuration, option = bigquery.EncryptionConfiguration(value), "encryption_configuration"
        else:
            setattr(table, option, bool(value) if option == "require_partition_filter" else value)
        fields.add(option)
    client.update_table(table, sorted(fields))
