"""Options that are refused, and the columns that follow from the rest."""

import re

import pytest
from pydantic import ValidationError

from bqtools.ga4.events import Ga4Events

LOOKUP = {"name": "a", "source": "p1.d.t", "joinKey": "user_id", "columns": ["tier"]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeZone": "UTC"}, "Extra inputs"),
        ({"timezone": "Mars/Base"}, "not a time zone"),
        ({"buffer_days": 1, "bufferDays": 2}, "same option"),
        ({"bufferDays": -1}, "greater than or equal to 0"),
        ({"test": True}, "--dry-run"),
        ({"testConfig": {}}, "--start-date"),
        ({"preOperations": {}}, "max_dates_per_run"),
        ({"dataformTableConfig": {}}, "destination_table_options"),
        ({"sourceTable": "p.d"}, "flow's source"),
        ({"includedExportTypes": {"daily": False, "intraday": False}}, "at least one"),
        ({"includedExportTypes": {"daily": False}, "dataIsFinal": {"detectionMethod": "EXPORT_TYPE"}}, "DAY_THRESHOLD"),
        ({"schemaLock": "20241008"}, "20241009"),
        ({"schemaLock": "weekly_20260101"}, "YYYYMMDD"),
        ({"schemaLock": "20260231"}, "day"),
        ({"excludedEvents": [" "]}, "at least 1 character"),
        ({"excludedColumns": ["event_date"]}, "partitions the table"),
        ({"excludedColumns": ["devise"]}, "no column devise"),
        ({"excludedColumns": ["items"], "itemListAttribution": {"lookbackType": "SESSION"}}, "need items"),
        ({"eventParamsToColumns": [{"name": "Platform"}]}, "already a column platform"),
        ({"eventParamsToColumns": [{"name": "a-b"}]}, "column_name"),
        ({"eventParamsToColumns": [{"name": "start_date"}]}, "hide the transform's argument"),
        ({"itemListAttribution": {"lookbackType": "TIME"}}, "needs lookback_time_ms"),
        ({"enrichments": [LOOKUP, LOOKUP]}, "two enrichments are called a"),
        ({"enrichments": [LOOKUP, LOOKUP | {"name": "b"}]}, "two enrichments write the column tier"),
        ({"enrichments": [LOOKUP | {"joinKey": "id as user_id"}]}, "not a plain name"),
        ({"enrichments": [LOOKUP | {"joinKey": "item_id"}]}, "which no row has"),
        ({"enrichments": [LOOKUP | {"columns": ["event_date"]}]}, "cannot write event_date"),
        ({"enrichments": [LOOKUP | {"source": "t`; DROP"}]}, "is not an id"),
        ({"customSteps": [{"name": "event_data", "query": "SELECT 1"}]}, "exists already"),
        ({"customSteps": [{"name": "x", "query": "SELECT 1", "from": "t"}]}, "either query alone"),
    ],
)
def test_a_bad_option_is_refused_with_its_fix(options, message):
    with pytest.raises(ValidationError, match=re.escape(message)):
        Ga4Events(**options)


def test_a_schema_lock_leaves_out_later_columns():
    assert set(Ga4Events().columns) - set(Ga4Events(schemaLock=20260101).columns) == {
        "event_original_occurrence_timestamp"
    }
    assert Ga4Events(schemaLock="intraday_20260801").columns == Ga4Events().columns


def test_a_preset_gives_way_to_the_user():
    model = Ga4Events(
        preset="web",
        event_params_to_columns=[{"name": "page_title", "column_name": "title"}],
        excluded_event_params=["page_referrer"],
        excluded_columns=["currency"],
    )
    assert list(model.promoted) == [
        "ga_session_number",
        "session_engaged",
        "engagement_time_msec",
        "ignore_referrer",
        "title",
    ]
    assert "currency" not in model.removed_params
