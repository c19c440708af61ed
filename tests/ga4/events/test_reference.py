"""Against ga4-export-fixer 0.9.0's own output: every cell is equal but for the deliberate differences."""

import json

import pytest

from tests.ga4.events.support import rows, sparse
from tests.ga4.export import SCHEMA

ADDED = ["event_id", "event_user_id", "ga_session_id", "is_repeated_purchase"]
OWN_WITHOUT_A_SESSION = ["user_id", "merged_user_id", "session_params", "session_traffic_source_last_click"]


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.fixture(scope="module")
def reference(module_bq, shared):
    folder = shared / "ga4" / "reference"
    for path in sorted((folder / "input").glob("*.ndjson")):
        data = read(path)
        is_shard = path.name.startswith("events_")
        module_bq.load(path.stem, data, SCHEMA if is_shard else [{"name": name, "type": "STRING"} for name in data[0]])
    return folder


def full_options(bq):
    return {
        "timezone": "Europe/Helsinki",
        "customTimestampParam": "custom_ts",
        "includedExportTypes": {"daily": True, "fresh": True, "intraday": True},
        "sessionParams": ["user_agent"],
        "eventParamsToColumns": [
            {"name": "session_engaged"},
            {"name": "ga_session_number", "type": "int"},
            {"name": "page_type", "type": "string"},
        ],
        "excludedEventParams": ["session_engaged", "ga_session_number", "page_type", "user_agent"],
        "excludedColumns": ["app_info", "publisher"],
        "dataIsFinal": {"detectionMethod": "EXPORT_TYPE"},
        "itemListAttribution": {"lookbackType": "SESSION"},
        "enrichments": [
            {
                "name": "cohorts",
                "source": bq.id("cohorts"),
                "joinKey": "user_pseudo_id",
                "columns": ["cohort_label"],
                "dedupe": True,
            },
            {
                "name": "products",
                "level": "item",
                "source": bq.id("products"),
                "joinKey": "item_id",
                "columns": ["margin_bucket", "item_category"],
            },
        ],
    }


def with_their_faults(row, theirs, attributes_lists):
    row = {name: value for name, value in row.items() if name not in ADDED}
    if "session_id" not in row:
        row = {name: value for name, value in row.items() if name not in OWN_WITHOUT_A_SESSION}
    if theirs.get("landing_page") == {}:  # The entrance had no page; ours is the session's first.
        assert row["landing_page"]["hostname"]
        row["landing_page"] = {}
    for page in (row["page"], row.get("landing_page", {})):
        for first in page.get("query_params", [])[:1]:
            first["key"] = f"?{first['key']}"
    for item in row.get("items", []):
        if attributes_lists and item["item_list_name"] == "(not set)":
            del item["item_list_index"]
    return row


def unordered(value):
    """The order inside their arrays means nothing; that of columns does."""
    if isinstance(value, list):
        return sorted(map(unordered, value), key=str)
    return [(key, unordered(item)) for key, item in value.items()] if isinstance(value, dict) else value


@pytest.mark.parametrize("name", ["default", "full"])
@pytest.mark.slow
def test_the_rows_equal_the_package_s(module_bq, reference, name):
    options = full_options(module_bq) if name == "full" else {}
    ours = json.loads(json.dumps(sparse(rows(module_bq, **options)), default=str))
    theirs = sorted(
        read(reference / f"output_{name}.ndjson"), key=lambda row: (row["event_timestamp"], row["event_name"])
    )
    assert len(ours) == 60
    for row, their_row in zip(ours, theirs, strict=True):
        assert unordered(with_their_faults(row, their_row, bool(options))) == unordered(their_row)
