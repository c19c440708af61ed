"""The schema of today's GA4 export, and SQL that brings a shard of any age into that shape."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Field:
    name: str
    type: str = "STRING"
    fields: tuple["Field", ...] = ()
    repeated: bool = False
    money: bool = False
    """NaN and infinity are read as NULL."""
    varies: bool = False
    """A struct or array that some exports lack, in whole or in part. SQL cannot name an absent field; JSON can."""

    @property
    def sql_type(self) -> str:
        members = ", ".join(f"{field.name} {field.sql_type}" for field in self.fields)
        element = f"STRUCT<{members}>" if self.fields else self.type
        return f"ARRAY<{element}>" if self.repeated else element

    def to_api_repr(self) -> dict[str, Any]:
        """The field as BigQuery's REST API describes it."""
        members = {"fields": [field.to_api_repr() for field in self.fields]} if self.fields else {}
        return {"name": self.name, "type": self.type, "mode": "REPEATED" if self.repeated else "NULLABLE", **members}


def _fields(names: str, type_: str = "STRING") -> tuple[Field, ...]:
    return tuple(Field(name, type_) for name in names.split())


def _money(names: str) -> tuple[Field, ...]:
    return tuple(Field(name, "FLOAT64", money=True) for name in names.split())


def _struct(name: str, *fields: Field, repeated: bool = False, varies: bool = False) -> Field:
    return Field(name, "STRUCT", fields, repeated=repeated, varies=varies)


def _params(name: str, *more: Field, varies: bool = False) -> Field:
    slots = Field("string_value"), Field("int_value", "INT64"), *_fields("float_value double_value", "FLOAT64")
    return _struct(name, Field("key"), _struct("value", *slots, *more), repeated=True, varies=varies)


_CAMPAIGN = "campaign_id campaign_name source medium"
_LAST_CLICK = {
    "manual_campaign": f"{_CAMPAIGN} term content source_platform creative_format marketing_tactic",
    "google_ads_campaign": "customer_id account_name campaign_id campaign_name ad_group_id ad_group_name",
    "cross_channel_campaign": f"{_CAMPAIGN} source_platform default_channel_group primary_channel_group",
    "sa360_campaign": f"""{_CAMPAIGN} ad_group_id ad_group_name creative_format engine_account_name
        engine_account_type manager_account_name""",
    "cm360_campaign": f"""{_CAMPAIGN} account_id account_name advertiser_id advertiser_name creative_id
        creative_format creative_name creative_type creative_type_id creative_version placement_id
        placement_cost_structure placement_name rendering_id site_id site_name""",
    "dv360_campaign": f"""{_CAMPAIGN} advertiser_id advertiser_name creative_id creative_format creative_name
        exchange_id exchange_name insertion_order_id insertion_order_name line_item_id line_item_name partner_id
        partner_name""",
}

EXPORT = (
    Field("event_date"),
    Field("event_timestamp", "INT64"),
    Field("event_name"),
    _params("event_params"),
    Field("event_previous_timestamp", "INT64"),
    *_money("event_value_in_usd"),
    *_fields("event_bundle_sequence_id event_server_timestamp_offset", "INT64"),
    *_fields("user_id user_pseudo_id"),
    _struct("privacy_info", *_fields("analytics_storage ads_storage uses_transient_token"), varies=True),
    _params("user_properties", Field("set_timestamp_micros", "INT64")),
    Field("user_first_touch_timestamp", "INT64"),
    _struct("user_ltv", *_money("revenue"), Field("currency"), varies=True),
    _struct(
        "device",
        *_fields("""category mobile_brand_name mobile_model_name mobile_marketing_name mobile_os_hardware_model
            operating_system operating_system_version vendor_id advertising_id language is_limited_ad_tracking"""),
        Field("time_zone_offset_seconds", "INT64"),
        *_fields("browser browser_version"),
        _struct("web_info", *_fields("browser browser_version hostname")),
        varies=True,
    ),
    _struct("geo", *_fields("city country continent region sub_continent metro")),
    _struct("app_info", *_fields("id version install_store firebase_app_id install_source")),
    _struct("traffic_source", *_fields("name medium source"), varies=True),
    *_fields("stream_id platform"),
    _struct("event_dimensions", Field("hostname"), varies=True),
    _struct(
        "ecommerce",
        Field("total_item_quantity", "INT64"),
        *_fields(
            """purchase_revenue_in_usd purchase_revenue refund_value_in_usd refund_value shipping_value_in_usd
            shipping_value tax_value_in_usd tax_value""",
            "FLOAT64",
        ),
        Field("unique_items", "INT64"),
        Field("transaction_id"),
        varies=True,
    ),
    _struct(
        "items",
        *_fields("""item_id item_name item_brand item_variant item_category item_category2 item_category3
            item_category4 item_category5"""),
        *_money("price_in_usd price"),
        Field("quantity", "INT64"),
        *_money("item_revenue_in_usd item_revenue item_refund_in_usd item_refund"),
        *_fields("""coupon affiliation location_id item_list_id item_list_name item_list_index promotion_id
            promotion_name creative_name creative_slot"""),
        _params("item_params", varies=True),
        repeated=True,
    ),
    _struct(
        "collected_traffic_source",
        *_fields("""manual_campaign_id manual_campaign_name manual_source manual_medium manual_term manual_content
            manual_source_platform manual_creative_format manual_marketing_tactic gclid dclid srsltid"""),
        varies=True,
    ),
    Field("is_active_user", "BOOL"),
    *_fields("batch_event_index batch_page_id batch_ordering_id", "INT64"),
    _struct(
        "session_traffic_source_last_click",
        *(_struct(name, *_fields(members)) for name, members in _LAST_CLICK.items()),
        varies=True,
    ),
    _struct("publisher", *_money("ad_revenue_in_usd"), *_fields("ad_format ad_source_name ad_unit_id"), varies=True),
    Field("event_original_occurrence_timestamp", "INT64"),
)
FIELDS = {field.name: field for field in EXPORT}
