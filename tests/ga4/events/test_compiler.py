"""What a compiled transform carries besides its SQL."""

import pytest

from bqtools.errors import ConfigError
from bqtools.ga4.events import Ga4Events
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext

LOOKUP = {"name": "a", "source": "p1.d.t", "joinKey": "user_id", "columns": ["tier"]}


def compile_for(source="p1.d.events_", **options):
    return Ga4Events(**options).compile(FlowContext("p1.eu", ResourceId.parse(source), ResourceId.parse("p1.d.clean")))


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


@pytest.mark.parametrize(
    ("setting", "enabled", "on_failure"), [(True, True, "fail"), ("warn", True, "warn"), (False, False, "fail")]
)
def test_the_quality_check_can_warn_or_be_off(setting, enabled, on_failure):
    [check] = compile_for(daily_quality=setting).checks
    assert (check.enabled, check.on_failure) == (enabled, on_failure)
