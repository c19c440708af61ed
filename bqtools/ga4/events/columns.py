"""The columns of the events table, in order, with their descriptions."""

from bqtools.ga4.schema import FIELDS

TABLE = (
    "Google Analytics 4 events from {source}, one row an event, taken each day from the best shard: daily, then fresh,"
    " then intraday. Filter on event_date to limit cost. Count sessions by session_id and users by merged_user_id."
    " Columns that start with session_, and landing_page and user_id, describe the whole session. Built by bqtools."
)

# Enrichments and promoted parameters go between the two groups. A column that is computed has its SQL in values.py.
LEADING = {
    "event_date": "The date of the shard that holds the event, in the property's time zone. Partitions the table.",
    "event_datetime": "When the event happened, as wall-clock time in {timezone}.",
    "event_timestamp": "When Google received the event, in microseconds since 1970 UTC. Shared by events of one batch.",
    "event_custom_timestamp": "The time that the device sent with the event, else event_timestamp, in microseconds.",
    "event_name": "The name of the event, such as page_view or purchase.",
    "session_id": "user_pseudo_id followed by ga_session_id. NULL if either is missing, as when consent is denied.",
    "user_pseudo_id": "The id of the browser or app installation.",
    "user_id": "The latest login of the session, on all its events. An event with no session keeps its own.",
    "merged_user_id": "user_id, else user_pseudo_id.",
    "page_location": "The URL of the page.",
    "page": "page_location in parts: hostname, path, query, and the decoded query_params.",
    "landing_page": "The page on which the session entered, else its first page, in the same parts as page.",
    "event_params": "The event's parameters, except those that are columns or were excluded.",
    "session_params": "The latest value in the session of each parameter chosen as a session parameter.",
    "user_properties": "The user properties in force at the event.",
    "ecommerce": "Order totals. purchase_revenue is set on purchases only, from the value parameter if need be.",
    "items": "The products of an ecommerce event.",
    "user_ltv": "The user's lifetime revenue. Empty in intraday rows.",
    "collected_traffic_source": "Campaign tags and click ids sent with this event; from parameters in old exports.",
    "session_first_traffic_source": "collected_traffic_source at the start of the session; NULL for a direct start.",
    "session_traffic_source_last_click": "Google's last-click attribution of the session. Exported since July 2024.",
    "user_traffic_source": "The campaign that first brought the user. Empty in intraday rows.",
}
TRAILING = {
    "event_previous_timestamp": "When an event of this name last happened on the device, in microseconds.",
    "event_value_in_usd": "The value parameter in US dollars.",
    "event_bundle_sequence_id": "The sequence number of the upload that carried the event.",
    "event_server_timestamp_offset": "Microseconds between collecting the event and uploading it.",
    "privacy_info": "The consent state for analytics and ads storage.",
    "user_first_touch_timestamp": "When the user first came, in microseconds since 1970 UTC.",
    "device": "The device, operating system, browser and language.",
    "geo": "The place, derived from the IP address.",
    "app_info": "The app's id, version and install source.",
    "stream_id": "The data stream that collected the event.",
    "platform": "WEB, ANDROID or IOS.",
    "is_active_user": "Whether the user was active on this date. Set in daily rows only.",
    "batch_event_index": "The position of the event in its batch.",
    "batch_page_id": "A number that rises with each page of a visit.",
    "batch_ordering_id": "A number that rises with each batch sent from a page.",
    "publisher": "Revenue and placement of an ad shown in the app.",
    "row_inserted_timestamp": "When this row was written.",
    "data_is_final": "Whether this date is no longer expected to change. A later change is loaded all the same.",
    "export_type": "The kind of shard that the row came from: daily, fresh or intraday.",
    "event_id": "A unique id that stays the same when the date is rebuilt. Never NULL.",
    "event_user_id": "The login sent with this event itself.",
    "ga_session_id": "The session's id on its device. With user_pseudo_id it identifies the session exactly.",
    "is_repeated_purchase": "Whether the user sent this transaction_id before, on this date or within the buffer days.",
    "event_original_occurrence_timestamp": "For an event that Google processed over 72 hours late, the device's time.",
}
DESCRIPTIONS = LEADING | TRAILING
ITEM_FIELDS = tuple(field.name for field in FIELDS["items"].fields)
CLUSTERING = ("event_name", "session_id", "page_location", "data_is_final")
SESSION_COLUMNS = (
    "user_id",
    "merged_user_id",
    "landing_page",
    "session_params",
    "session_first_traffic_source",
    "session_traffic_source_last_click",
)

# What the session logic reads from every shard, buffer days included.
SESSION_INPUTS = (
    "event_timestamp",
    "event_name",
    "event_params",
    "user_id",
    "user_pseudo_id",
    "ecommerce",
    "collected_traffic_source",
    "batch_event_index",
    "batch_page_id",
    "batch_ordering_id",
    "session_traffic_source_last_click",
)
# Other columns of the export that an output column needs, where their names differ.
INPUT_OF = {"user_traffic_source": "traffic_source", "ecommerce": "event_value_in_usd"}
# Exports before 2023 have no collected_traffic_source. These parameters give its fields.
SOURCE_PARAMS = {
    "manual_campaign_id": "campaign_id",
    "manual_campaign_name": "campaign",
    "manual_source": "source",
    "manual_medium": "medium",
    "manual_term": "term",
    "manual_content": "content",
    "gclid": "gclid",
    "dclid": "dclid",
    "srsltid": "srsltid",
}
