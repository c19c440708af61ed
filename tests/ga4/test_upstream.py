"""The models over events tables with other options: they work, or say at compile time why they cannot."""

import pytest
from pydantic import ValidationError

from bqtools.errors import ConfigError
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.items import Ga4Items
from bqtools.ga4.sessions import Ga4Sessions
from bqtools.ga4.transactions import Ga4Transactions
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext
from tests.ga4.chain import Chain, at, by_day
from tests.ga4.export import event, load_shards

PARAMS = {"session_engaged": "1", "engagement_time_msec": 500, "ga_session_number": 2, "currency": "EUR"}
EXPORT = [
    event(at(1, "10:00"), params={"page_location": "https://a.example/?gclid=x", "clock": 1767261600000}),
    event(
        at(1, "10:01"),
        "purchase",
        params={**PARAMS, "clock": 1767261605000},
        ecommerce={"transaction_id": "T", "purchase_revenue": 5.0},
        items=[{"item_id": "a"}],
    ),
]
USUAL = {
    "event_count": 2,
    "page_view_count": 1,
    "duration_seconds": 60,
    "engagement_seconds": 0.5,
    "session_number": 2,
    "is_engaged": True,
    "source": "google",
    "purchase_revenue": 5,
    "currency": "EUR",
}
NO_PARAMS = {"engagement_seconds": None, "session_number": None, "currency": None}
NEEDED = {"event_date", "event_name", "event_id", "event_timestamp", "user_pseudo_id", "ga_session_id"}
UPSTREAMS = {
    "web": ({"preset": "web", "custom_timestamp_param": "clock"}, {"duration_seconds": 5}),
    "app": (
        {
            "preset": "app",
            "event_params_to_columns": [
                {"name": "engagement_time_msec", "column_name": "msec"},
                {"name": "item_index"},
            ],
            "excluded_event_params": ["ga_session_number"],
            "excluded_events": ["page_view"],
        },
        {
            "source": "(direct)",
            "session_number": None,
            "page_view_count": None,
            "event_count": 1,
            "duration_seconds": 0,
        },
    ),
    "bare": (
        {"excluded_columns": sorted(set(Ga4Events().columns) - NEEDED - {"ecommerce", "items"})},
        {**NO_PARAMS, "source": "(direct)"},
    ),
}


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name == "app" else pytest.mark.slow) for name in UPSTREAMS]
)
@pytest.mark.slow
def test_models_read_what_the_events_table_has(engine, bq, name):
    options, differences = UPSTREAMS[name]
    load_shards(bq, by_day(EXPORT))
    chain = Chain(bq, Ga4Events.model_validate(options))
    with engine.meter.record() as bills:
        [session] = chain.rows("sessions", Ga4Sessions())
        [transaction] = chain.rows("transactions", Ga4Transactions())
        [item] = chain.rows("items", Ga4Items())
    read = {column.partition(".")[0] for bill in bills for scan in bill.scans for column in scan.columns}
    assert "event_name" in read
    assert "event_params" not in read, "a preset promotes every parameter that the models need"
    assert {key: (transaction | session)[key] for key in USUAL} == USUAL | differences
    assert item["transaction_id"] == transaction["transaction_id"] == "T"


def compiled(model, upstream=None, source="acme.ga4.events"):
    context = FlowContext("acme.eu", ResourceId.parse(source), ResourceId.parse("acme.ga4.out"), upstream=upstream)
    return model.compile(context)


@pytest.mark.parametrize(
    ("model", "option", "name"),
    [
        (Ga4Sessions(), "excluded_columns", "ga_session_id"),
        (Ga4Sessions(), "excluded_columns", "event_id"),
        (Ga4Sessions(key_events=["sign_up"]), "excluded_events", "sign_up"),
        (Ga4Transactions(), "excluded_columns", "ecommerce"),
        (Ga4Transactions(), "excluded_events", "purchase"),
        (Ga4Transactions(per_user=True), "excluded_columns", "user_pseudo_id"),
        (Ga4Items(), "excluded_columns", "items"),
        (Ga4Items(), "excluded_events", "select_item"),
        (Ga4Items(events=["refund"]), "excluded_events", "refund"),
    ],
)
def test_a_missing_input_is_named_with_the_option_that_removed_it(model, option, name):
    with pytest.raises(ConfigError, match=f"needs {name}, which acme.ga4.events leaves out: change `{option}`"):
        compiled(model, Ga4Events.model_validate({option: [name]}))


def test_the_source_must_be_an_events_table():
    for arguments in [{"source": "acme.analytics_1.events_"}, {"upstream": Ga4Items()}]:
        with pytest.raises(ConfigError, match="is not a GA4 events table"):
            compiled(Ga4Sessions(), **arguments)


def test_source_options_stand_in_for_a_flow_of_another_project():
    web = Ga4Events(preset="web")
    assert compiled(Ga4Sessions(source_options=web)) == compiled(Ga4Sessions(), web) != compiled(Ga4Sessions())
    with pytest.raises(ConfigError, match="remove `source_options`"):
        compiled(Ga4Sessions(source_options=web), web)


def test_an_enriched_item_field_cannot_replace_a_column():
    lookup = {"name": "p", "level": "item", "source": "acme.d.p", "join_key": "item_id", "columns": ["occurred_at"]}
    with pytest.raises(ConfigError, match="column occurred_at of its own"):
        compiled(Ga4Items(), Ga4Events.model_validate({"enrichments": [lookup]}))


def test_no_option_changes_what_is_read_from_events():
    """So a new window, key event or channel is rebuilt from the narrow table alone."""
    changed = Ga4Sessions(key_events=["x"], attribution_days=9, buffer_days=3, sources={"social": ["x"]})
    assert compiled(changed).helpers == compiled(Ga4Sessions()).helpers
    assert compiled(Ga4Transactions(window_days=9, per_user=True)).helpers == compiled(Ga4Transactions()).helpers


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"key_events": ["Purchase"]}, "needs the column purchase_count, which counts 'purchase'"),
        ({"key_events": ["sign-up", "sign_up"]}, "needs the column sign_up_count"),
        ({"key_events": ["event"]}, "which counts all events"),
        ({"custom_channels": [{"name": "All"}]}, "would match everything"),
        ({"sources": {"news": ["bbc"]}}, "'search', 'social', 'video' or 'shopping'"),
        ({"attribution_days": -1}, "greater than or equal to 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValidationError, match=message):
        Ga4Sessions.model_validate(options)
