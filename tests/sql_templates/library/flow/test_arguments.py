"""What run_flow refuses before any write, and the options that a transform carries."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, reasons

AWKWARD = "it's \"quoted\" `ticked` 100% %s \\n\nДанные 数据 '''; DROP TABLE x; --"


@pytest.fixture(scope="module")
def untouched(module_bq):
    flow = Flow(module_bq).put({1: [1]}).define()
    yield flow
    assert flow.own_tables() == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"execution_mode": "everything"}, r'execution_mode is "everything".*one of incremental, full, date_range'),
        ({"start_date": "2024-01-01"}, r"start_date.*execution_mode is incremental.*date_range"),
        ({"execution_mode": "full", "max_dates_per_run": 2}, r"max_dates_per_run is 2, but execution_mode is full"),
        ({"execution_mode": "date_range", "start_date": 20240201, "end_date": "2024-01-01"}, r"is after end_date"),
        ({"additional_sources": ["a.b"]}, r'additional source is "a.b", which is not an id'),
        ({"assertions": [{"on_failure": "warn"}]}, r"An assertion is NULL"),
        (["full"], r"Pass a JSON object"),
    ],
)
def test_bad_options_are_refused(untouched, options, message):
    with pytest.raises(BadRequest, match=message):
        untouched.bq.run_flow(untouched.source, untouched.transform, untouched.destination, options)


@pytest.mark.parametrize(
    ("argument", "name", "message"),
    [
        (0, "x`; DROP TABLE y; --", r"source_table_id is .* not an id"),
        (1, "nothing", r"transform .*nothing does not exist"),
        (2, "src_clean", r"would fall under the wildcard .*src_\*"),
        (2, "bqtools_runs", r"kept for tables of bqtools"),
    ],
)
def test_bad_ids_are_refused(untouched, argument, name, message):
    ids = [untouched.source, untouched.transform, untouched.destination]
    ids[argument] = untouched.bq.id(name)
    with pytest.raises(BadRequest, match=message):
        untouched.bq.run_flow(*ids)


@pytest.mark.slow
def test_ids_and_empty_options_come_in_many_spellings(bq):
    flow = Flow(bq, name="Übersicht 2-b")
    flow.transform = bq.id("copy")
    flow.put({1: [1]}).define()
    legacy = flow.destination.replace(f"{bq.project}.", f"{bq.project}:")

    [result] = bq.query(
        f"CALL `{bq.library}.run_flow`('`{flow.source}*`', ' {flow.transform} ', '{legacy}', JSON 'null', JSON '{{}}')"
    )
    assert result["dates"] == days(1)
    assert flow.run(lookback_days=None)["status"] == "idle"


@pytest.mark.slow
def test_table_options_arrive_unchanged(bq):
    flow = Flow(bq).put({1: [1]}).define("SELECT day, n, 1 AS `100% 'odd'`, 2 AS `select` FROM source")
    flow.run(
        table={
            "description": AWKWARD,
            "friendly_name": AWKWARD,
            "labels": {"team": "web", "cost-centre": "7"},
            "column_descriptions": {"100% 'odd'": AWKWARD},
            "clustering_column_list": ["select", "n"],
            "require_partition_filter": True,
            "partition_expiration_days": 36500,
            "expiration_timestamp": "2100-01-01T00:00:00Z",
        }
    )
    table = flow.table()
    assert table.description == table.friendly_name == table.schema[2].description == AWKWARD
    assert (table.labels, table.clustering_fields) == ({"team": "web", "cost-centre": "7"}, ["select", "n"])
    assert (table.require_partition_filter, table.expires.year) == (True, 2100)
    assert table.time_partitioning.expiration_ms == 36500 * 86_400_000

    flow.put({2: [2]}).run(table={"description": "ignored"})
    assert flow.table().description == AWKWARD


def test_a_new_table_needs_a_clear_partition_column(bq):
    flow = Flow(bq).put({1: [1]}).define("SELECT day, day AS other, n FROM source")
    with pytest.raises(BadRequest, match=r"Set partition_expression.*day, other"):
        flow.run()
    with pytest.raises(BadRequest, match=r'cannot be partitioned by day on "DATE_TRUNC\(day, MONTH\)"'):
        flow.run(table={"partition_expression": "DATE_TRUNC(day, MONTH)"})
    assert flow.own_tables() == ["bqtools_runs"]


@pytest.mark.slow
def test_a_transform_carries_defaults_and_the_caller_wins_key_by_key(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]}).define()
    flow.carry(
        {"lookback_days": 1, "max_dates_per_run": 1},
        {"description": "carried", "labels": {"a": "carried", "b-b": "carried"}},
    )
    assert flow.run(max_dates_per_run=2, table={"labels": {"a": "given"}})["dates"] == days(1, 2)
    assert (flow.table().description, flow.table().labels) == ("carried", {"a": "given", "b-b": "carried"})

    assert flow.run("full")["dates"] == days(1, 2, 3)
    flow.put({1: [10]})
    assert reasons(flow.run(max_dates_per_run=9)) == {1: "changed", 2: "changed"}

    flow.carry({"lookback": 1})
    with pytest.raises(BadRequest, match=r'In .*_options\(\): execution_options has the unknown key "lookback"'):
        flow.run()
