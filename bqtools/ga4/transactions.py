"""`ga4_transactions`: one row a transaction, with repeats counted once and refunds netted."""

from typing import Annotated

from pydantic import Field

from bqtools.ga4.upstream import SHARED_DESCRIPTIONS, EventsModel, narrow_copy
from bqtools.library.templates import render_template
from bqtools.transform import FlowContext, Transform

# Fields of the `ecommerce` struct.
PURCHASE_FIELDS = {
    "purchase_revenue": "The revenue of the first purchase event, in its own currency.",
    "purchase_revenue_in_usd": "The same revenue in US dollars.",
    "shipping_value": "The shipping cost.",
    "shipping_value_in_usd": "The shipping cost in US dollars.",
    "tax_value": "The tax.",
    "tax_value_in_usd": "The tax in US dollars.",
    "total_item_quantity": "The number of units bought.",
    "unique_items": "The number of different items bought.",
}
REFUND_FIELDS = {
    "refund_value": "The sum of the row's refunds.",
    "refund_value_in_usd": "The same sum in US dollars.",
}
DESCRIPTIONS = {
    "transaction_date": "The day of the first purchase event, or of a refund that has no purchase in the window.",
    "transaction_id": "The shop's id of the transaction; NULL if none was sent.",
    "event_id": "The row's first event in the events table. Unique.",
    "transaction_timestamp": "The time of that event.",
    "is_purchase": "False on a row that holds only refunds.",
    **SHARED_DESCRIPTIONS,
    "currency": "The currency of the values that are not in US dollars.",
    **PURCHASE_FIELDS,
    **REFUND_FIELDS,
    "net_revenue": "purchase_revenue less refund_value, each 0 if absent.",
    "net_revenue_in_usd": "The same difference in US dollars.",
    "last_refund_timestamp": "The time of the row's last refund.",
    "purchase_event_count": "How often the purchase was sent within the window.",
    "refund_event_count": "The number of the row's refunds.",
}


class Ga4Transactions(EventsModel):
    window_days: Annotated[int, Field(ge=0, le=730)] = 30
    """For how many days after a purchase its repeats and refunds belong to it."""
    per_user: bool = False
    """Keep equal transaction ids of different devices apart, for shops whose ids are not unique."""

    def compile(self, context: FlowContext) -> Transform:
        events = self.events_table(context)
        events.require("ga4_transactions", ["ecommerce", *(["user_pseudo_id"] if self.per_user else [])], ["purchase"])
        fields = {"purchase_fields": list(PURCHASE_FIELDS), "refund_fields": list(REFUND_FIELDS)}
        params = events.params(currency="string")
        copy_sql = render_template("ga4/ecommerce/transaction_events.sql", events=events, params=params, **fields)
        copy = narrow_copy(context, "events", copy_sql, "GA4 purchase and refund events.")
        return Transform(
            render_template("ga4/ecommerce/transactions.sql", events=copy.destination, **fields, **dict(self)),
            # A refund looks one window back for its purchase, and that purchase another to see if it is a repeat.
            execution_options={"lookback_days": 2 * self.window_days, "lookahead_days": self.window_days},
            destination_table_options={
                "partition_expression": "transaction_date",
                "clustering_column_list": ["transaction_id"],
                "description": f"One row for each GA4 transaction in {context.source}. Managed by bqtools.",
                "column_descriptions": DESCRIPTIONS,
            },
            helpers=(copy,),
            source=copy.destination,
        )
