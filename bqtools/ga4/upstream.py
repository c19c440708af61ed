"""The events table as the models built on it see it: which columns it has, and the SQL that reads them."""

from dataclasses import dataclass

from bqtools.errors import ConfigError
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.macros import macros
from bqtools.library.own_tables import FORMAT_LABEL, helper_table
from bqtools.sql import ResourceId, identifier
from bqtools.transform import FlowContext, HelperFlow, Model, Transform

SHARED_DESCRIPTIONS = {
    "session_id": "user_pseudo_id followed by ga_session_id, as in the events table. Join on those two.",
    "user_pseudo_id": "The id of the browser or app installation.",
    "ga_session_id": "GA4's session id, unique within one user_pseudo_id.",
    "user_id": "The session's latest signed-in user.",
    "merged_user_id": "user_id, else user_pseudo_id.",
    "platform": "WEB, IOS or ANDROID.",
    "stream_id": "The GA4 data stream.",
    "data_is_final": "Every event behind this row is final in the events table.",
}


@dataclass(frozen=True)
class EventsTable:
    id: ResourceId
    options: Ga4Events

    def has(self, path: str) -> bool:
        return path.partition(".")[0] in self.options.columns

    def column(self, path: str, sql_type: str = "STRING") -> str:
        """A column or one of its fields; NULL if the table leaves the column out."""
        return path if self.has(path) else f"CAST(NULL AS {sql_type})"

    def param(self, name: str, sql_type: str) -> str:
        """An event parameter, from its own column if it has one; NULL if the table leaves it out."""
        own_column = [name] if name in ("page_location", "ga_session_id") else []
        promoted = [column for column, param in self.options.promoted.items() if param.name == name]
        for column in (*own_column, *promoted):
            if self.has(column):
                return f"SAFE_CAST({identifier(column)} AS {sql_type.upper()})"
        if name in self.options.removed_params or not self.has("event_params"):
            return f"CAST(NULL AS {sql_type.upper()})"
        return macros().event_param(name, sql_type.lower())

    def params(self, **sql_types: str) -> dict[str, str]:
        """The SQL of several parameters by name, to hand to a template."""
        return {name: self.param(name, sql_type) for name, sql_type in sql_types.items()}

    def keeps(self, event_name: str) -> bool:
        return event_name not in self.options.excluded_events

    @property
    def time(self) -> str:
        """The column that orders events, in microseconds."""
        return "event_custom_timestamp" if self.has("event_custom_timestamp") else "event_timestamp"

    @property
    def order(self) -> list[str]:
        """The columns that put events in one order, with no ties."""
        batch = ["batch_page_id", "batch_ordering_id", "batch_event_index"]
        return [self.time, *filter(self.has, batch), "event_id"]

    def require(self, reader: str, columns: list[str], events: list[str]) -> None:
        """Refuse a table that lacks one of these columns or events."""
        needed = ["event_date", "event_name", "event_id", self.time, *columns]
        for option, missing in {
            "excluded_columns": [name for name in needed if not self.has(name)],
            "excluded_events": [name for name in events if not self.keeps(name)],
        }.items():
            if missing:
                raise ConfigError(
                    f"{reader} needs {', '.join(missing)}, which {self.id} leaves out: "
                    f"change `{option}` in the ga4_events flow that builds it"
                )


class EventsModel(Model):
    """A model whose source is a table that `ga4_events` builds."""

    source_options: Ga4Events | None = None
    """The `ga4_events` options of the source, if no flow of this project builds it."""

    def events_table(self, context: FlowContext) -> EventsTable:
        if context.upstream and self.source_options:
            raise ConfigError(f"a flow of this project builds {context.source}: remove `source_options`")
        options = context.upstream or self.source_options or Ga4Events()
        if context.source.is_sharded or not isinstance(options, Ga4Events):
            raise ConfigError(
                f"{context.source} is not a GA4 events table: set `source` to the destination of a ga4_events flow"
            )
        return EventsTable(context.source, options)


def narrow_copy(context: FlowContext, name: str, sql: str, description: str) -> HelperFlow:
    """The flow that reads each day of events once, so that a model's long window never has to."""
    table_options = {
        "partition_expression": "event_date",
        "description": f"{description} It feeds {context.destination}. Managed by bqtools.",
        "labels": dict(FORMAT_LABEL),
    }
    destination = helper_table(context.destination, name)
    return HelperFlow(name, context.source, destination, Transform(sql, destination_table_options=table_options))
