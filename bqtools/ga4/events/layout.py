"""Which columns the transform reads and shapes. A column that nothing needs is never read, so it is never billed."""

from dataclasses import dataclass

from bqtools.ga4.events.columns import INPUT_OF, ITEM_FIELDS, SESSION_COLUMNS, SESSION_INPUTS
from bqtools.ga4.events.options import EventsOptions
from bqtools.ga4.schema import EXPORT, FIELDS, Field


@dataclass(frozen=True)
class Layout:
    session_fields: list[Field]
    """The export's columns that sessions need. They are read from the buffer days too."""
    detail_fields: list[Field]
    """The export's other columns that are needed. They are read only from the dates being built."""
    shaped_columns: list[str]
    """The table's own columns, and the excluded ones that a lookup or a custom step may need."""
    item_keys: dict[str, str]
    """The event's columns on which item lookups join, each with a name that no field of an item has."""

    @property
    def fields(self) -> list[Field]:
        return self.session_fields + self.detail_fields


def choose_layout(options: EventsOptions) -> Layout:
    item_keys = _join_keys(options, "item") - set(ITEM_FIELDS)
    needed = {*map(str.lower, options.columns), *_join_keys(options, "row"), *item_keys, "event_id"}
    if options.custom_steps:
        needed |= {"session_id", "event_user_id", *SESSION_COLUMNS}
    shaped = [name for name in options.base_columns if name.lower() in needed]
    inputs = {INPUT_OF.get(name, name) for name in shaped if name not in options.promoted}
    details = inputs - {"event_date", *SESSION_INPUTS}
    key_columns = [name for name in shaped if name.lower() in item_keys]
    return Layout(
        session_fields=[FIELDS[name] for name in SESSION_INPUTS],
        detail_fields=[field for field in EXPORT if field.name in details],
        shaped_columns=shaped,
        item_keys={name: f"key_{number}" for number, name in enumerate(key_columns, 1)},
    )


def _join_keys(options: EventsOptions, level: str) -> set[str]:
    return {key.lower() for enrichment in options.enrichments_of(level) for key in enrichment.join_key}
