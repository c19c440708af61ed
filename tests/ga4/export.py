"""Hand-written GA4 events, and shards that hold them."""

from datetime import UTC, datetime

from bqtools.ga4.schema import EXPORT

SCHEMA = [field.to_api_repr() for field in EXPORT]
_SLOTS = {str: "string_value", int: "int_value", float: "double_value"}


def param(key, value):
    """One element of event_params. A dict is taken as the value struct itself."""
    return {"key": key, "value": value if isinstance(value, dict) else {_SLOTS[type(value)]: value}}


def event(when, name="page_view", user="u1", session=1, params=None, **columns):
    """A row of the export at a UTC time such as "2026-01-01 23:50". `params` is a dict or a list of pairs."""
    time = datetime.fromisoformat(when).replace(tzinfo=UTC)
    pairs = list(params.items() if isinstance(params, dict) else params or [])
    if session is not None:
        pairs.append(("ga_session_id", session))
    return {
        "event_date": f"{time:%Y%m%d}",
        "event_timestamp": round(time.timestamp() * 1_000_000),
        "event_name": name,
        "user_pseudo_id": user,
        "event_params": [param(key, value) for key, value in pairs],
        **columns,
    }


def load_shards(bq, shards, schema=SCHEMA):
    """Create or replace `events_<suffix>` for each entry, in order, and return the source id."""
    for suffix, rows in shards.items():
        bq.load(f"events_{suffix}", rows, schema)
    return bq.id("events_")
