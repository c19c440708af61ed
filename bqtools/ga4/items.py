"""`ga4_items`: one row for each item of an event, with the list that it was chosen from."""

from typing import Annotated

from pydantic import Field

from bqtools.errors import ConfigError
from bqtools.ga4.schema import FIELDS
from bqtools.ga4.upstream import SHARED_DESCRIPTIONS, EventsModel
from bqtools.library.templates import render_template
from bqtools.transform import FlowContext, Transform

# Copied from the item's event, or NULL if the events table leaves them out.
EVENT_COLUMNS = {
    "user_pseudo_id": "STRING",
    "ga_session_id": "INT64",
    "user_id": "STRING",
    "platform": "STRING",
    "stream_id": "STRING",
    "ecommerce.transaction_id": "STRING",
    "is_repeated_purchase": "BOOL",
    "data_is_final": "BOOL",
}
DESCRIPTIONS = {
    "event_date": "The event's day, in the property's time zone.",
    "event_id": "The event in the events table. With item_index it identifies the row.",
    "item_index": "The item's position in its event, from 0.",
    "event_name": "The event, such as add_to_cart.",
    "occurred_at": "The time of the event.",
    **SHARED_DESCRIPTIONS,
    "transaction_id": "The transaction of a purchase or refund.",
    "is_repeated_purchase": "The events table marks this purchase as a repeat.",
    "item_id": "The shop's id of the item.",
    "item_name": "The item's name.",
    "item_brand": "The item's brand.",
    "item_variant": "The item's variant, such as a size or colour.",
    "item_category": "The item's top category.",
    **{f"item_category{level}": f"The item's category at level {level}." for level in range(2, 6)},
    "price_in_usd": "The price of one unit in US dollars.",
    "price": "The price of one unit, in the event's currency.",
    "quantity": "The number of units.",
    "item_revenue_in_usd": "On a purchase, price times quantity in US dollars.",
    "item_revenue": "On a purchase, price times quantity.",
    "item_refund_in_usd": "On a refund, the amount in US dollars.",
    "item_refund": "On a refund, the amount.",
    "coupon": "The coupon applied to the item.",
    "affiliation": "The supplier or shop.",
    "location_id": "The place associated with the item.",
    "item_list_id": "The id of the list from which the item was last selected, else of the event's own list.",
    "item_list_name": "That list's name.",
    "item_list_index": "The item's position in that list.",
    "promotion_id": "The id of the event's promotion.",
    "promotion_name": "The name of the event's promotion.",
    "creative_name": "The promotion's creative.",
    "creative_slot": "Where that creative was shown.",
    "item_params": "The item's custom parameters.",
}


class Ga4Items(EventsModel):
    events: Annotated[list[str], Field(min_length=1)] | None = None
    """The events whose items are kept. By default every event that has items."""
    list_attribution: bool = True
    """Attribute lists within each session, unless the events table has attributed them already."""

    def compile(self, context: FlowContext) -> Transform:
        events = self.events_table(context)
        events.require("ga4_items", ["items"], self.events or [])
        lookback_days = None
        if self.list_attribution and not events.options.item_list_attribution:
            events.require(
                "ga4_items with `list_attribution`",
                ["user_pseudo_id", "ga_session_id"],
                ["select_item", "select_promotion"],
            )
            lookback_days = events.options.buffer_days
        added = list(events.options.item_columns)
        if taken := [name for name in added if name.lower() in DESCRIPTIONS]:
            raise ConfigError(
                f"ga4_items has a column {taken[0]} of its own: rename it in the item enrichment of {context.source}"
            )
        sql = render_template(
            "ga4/ecommerce/items.sql",
            events=events,
            event_names=self.events,
            event_columns=EVENT_COLUMNS,
            item_fields=[*(field.name for field in FIELDS["items"].fields), *added],
            lookback_days=lookback_days,
        )
        return Transform(
            sql,
            execution_options={"lookback_days": lookback_days or 0},
            destination_table_options={
                "partition_expression": "event_date",
                "clustering_column_list": ["event_name", "item_id"],
                "description": f"One row for each item of a GA4 event in {context.source}. Managed by bqtools.",
                "column_descriptions": DESCRIPTIONS | dict.fromkeys(added, "Added by an item enrichment."),
            },
        )
