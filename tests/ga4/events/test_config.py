import re

import pytest
from pydantic import ValidationError

from bqtools.errors import ConfigError
from bqtools.ga4.events import Ga4Events
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext

LOOKUP = {"name": "a", "source": "p1.d.t", "joinKey": "user_id", "columns": ["tier"]}


def compile_for(source="p1.d.events_", **options):
    return Ga4Events(**options).compile(FlowContext("p1.eu", ResourceId.parse(source), ResourceId.parse("p1.d.clean")))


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


def test_both_spellings_mean_the_same():
    assert compile_for(bufferDays=2, dataIsFinal={"dayThreshold": 5}) == compile_for(
        buffer_days=2, data_is_final={"day_threshold": 5}
    )


def test_the_source_is_read_as_written():
    assert "`example.com:p1.d.my_events_*`" in compile_for("example.com:p1.d.my_events_*").sql
    with pytest.raises(ConfigError, match=r"write the source as p1\.d\.events_"):
        compile_for("p1.d.events")


def test_the_transform_carries_what_a_bare_call_needs():
    assert compile_for(timezone="Europe/Helsinki", buffer_days=2).execution_options == {
        "lookback_days": 2,
        "lookahead_days": 2,
        "time_zone": "Europe/Helsinki",
        "export_types": ["daily", "intraday"],
        "daily_supersedes": True,
        "settle_after_days": 3,
        "settle_updates": {"data_is_final": "TRUE"},
    }
    assert "settle_after_days" not in compile_for(data_is_final={"detection_method": "EXPORT_TYPE"}).execution_options


def test_a_lookup_that_uses_finality_is_settled_by_a_rebuild():
    carried = compile_for(enrichments=[LOOKUP | {"joinKey": "data_is_final"}]).execution_options
    assert (carried["settle_after_days"], "settle_updates" in carried) == (3, False)


def test_every_column_is_described():
    options = {"preset": "web", "enrichments": [LOOKUP | {"columns": ["tier", "page_title"]}]}
    described = compile_for(**options).destination_table_options["column_descriptions"]
    assert list(described) == Ga4Events(**options).columns
    assert (
        described["page_title"] == "From p1.d.t, by user_id. Where that has no value: The event parameter page_title."
    )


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


@pytest.mark.parametrize(
    ("setting", "enabled", "on_failure"), [(True, True, "fail"), ("warn", True, "warn"), (False, False, "fail")]
)
def test_the_quality_check_can_warn_or_be_off(setting, enabled, on_failure):
    [check] = compile_for(daily_quality=setting).checks
    assert (check.enabled, check.on_failure) == (enabled, on_failure)
