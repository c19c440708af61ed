"""The three execution modes, on both kinds of source."""

from datetime import UTC, date, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, day, days, found, reasons
from tests.support.sample import load_sample

both_kinds = pytest.mark.parametrize("sharded", [True, False], ids=["sharded", "partitioned"])


@both_kinds
def test_each_mode_builds_its_dates(bq, sharded):
    flow = Flow(bq, sharded).put({1: [1], 2: [2, 2], 4: [4]})

    result = flow.run()
    assert (result["status"], result["dates"], result["rows_written"]) == ("ok", days(1, 2, 3, 4), 4)
    assert flow.rows() == {1: [1], 2: [2, 2], 4: [4]}

    flow.define("SELECT day, n * 10 AS n FROM source").carry({"on_transform_change": "keep"})
    assert reasons(flow.run_range(2, 3)) == {2: "date_range", 3: "date_range"}
    assert flow.rows() == {1: [1], 2: [20, 20], 4: [4]}

    flow.put({5: [5]})
    assert reasons(flow.run(replace_additional_date_partitions=1)) == {4: "additional", 5: "new"}
    assert flow.rows() == {1: [1], 2: [20, 20], 4: [40], 5: [50]}

    assert flow.run("FULL")["dates"] == days(1, 2, 3, 4, 5)
    assert flow.rows() == {1: [10], 2: [20, 20], 4: [40], 5: [50]}
    assert flow.run()["status"] == "idle"


@pytest.mark.slow
def test_a_script_with_declared_variables_works_with_each_documented_option_set(bq):
    flow = Flow(bq).put({1: [1], 31: [31], 33: [33]})
    flow.define("SELECT day AS event_date, CAST(n AS STRING) AS session_id FROM source")

    def call(setup):
        [row] = bq.query(f"""
            DECLARE source_table_id, transform_resource_id, destination_table_id STRING;
            DECLARE execution_options,  destination_table_options JSON;
            SET source_table_id = '{flow.source}';
            SET transform_resource_id = '{flow.transform}';
            SET destination_table_id = '{flow.destination}';
            {setup}
            CALL {bq.library}.run_flow(
                source_table_id, transform_resource_id, destination_table_id,
                execution_options, destination_table_options);""")
        return row["dates"][0], row["dates"][-1]

    def options(text):
        return f"SET execution_options = JSON '{{{text}}}';"

    in_range = '"execution_mode": "date_range"'
    assert call("") == (day(1), day(33))
    assert call(options('"execution_mode": "incremental", "replace_additional_date_partitions": 4')) == (
        day(30),
        day(33),
    )
    assert call(options(f'{in_range}, "start_date": "2024-01-01", "end_date": "2024-01-31"')) == (day(1), day(31))
    assert call(options(f'{in_range}, "end_date": "2024-01-31"')) == (day(1), day(31))
    assert call(options(f'{in_range}, "start_date": "2024-01-01"')) == (day(1), day(33))
    table_options = """SET destination_table_options = JSON'{"description": "Event-level aggregation",
        "clustering_column_list": ["session_id"], "partition_expression": "event_date"}';""".replace("\n", "")
    assert call(options('"execution_mode": "full"') + table_options) == (day(1), day(33))

    table = flow.table()
    assert (table.description, table.clustering_fields) == ("Event-level aggregation", ["session_id"])
    assert (table.time_partitioning.field, table.num_rows) == ("event_date", 3)


@pytest.mark.slow
def test_real_shards_go_through_each_mode(bq, shared):
    source = load_sample(bq, shared)
    flow = Flow(bq)
    flow.function(
        flow.transform,
        f"""SELECT PARSE_DATE('%Y%m%d', event_date) AS day, event_name, user_pseudo_id FROM `{source}*`
        WHERE _TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', start_date) AND FORMAT_DATE('%Y%m%d', end_date)""",
    )
    for mode in ("incremental", "full", "date_range"):
        bq.run_flow(source, flow.transform, bq.id(mode), {"execution_mode": mode})
        counts = bq.query(f"SELECT day, COUNT(*) AS n FROM `{bq.id(mode)}` GROUP BY day")
        assert {row["day"]: row["n"] for row in counts} == {
            date(2020, 12, 30): 30062,
            date(2020, 12, 31): 24537,
            date(2021, 1, 1): 22096,
        }


@pytest.mark.slow
def test_a_view_serves_only_a_range_with_both_dates(bq):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2]}).define()
    bq.query(f"CREATE VIEW `{bq.id('a_view')}` AS SELECT * FROM `{flow.source}`")
    flow.source = bq.id("a_view")

    with pytest.raises(BadRequest, match=r"not partitioned by time.*date_range with start_date and end_date"):
        flow.run("date_range", start_date=day(1))
    for _ in range(2):
        assert flow.run_range(2, 2)["status"] == "ok"
    assert flow.rows() == {2: [2]}


@both_kinds
def test_a_missing_source_is_an_error(bq, sharded):
    flow = Flow(bq, sharded).put({1: [1]}).define()
    flow.source = flow.source.replace("src", "typo")
    with pytest.raises(BadRequest, match=r"does not exist"):
        flow.run()
    assert "out" not in flow.own_tables()


def test_an_empty_source_creates_a_table_but_never_empties_one(bq):
    flow = Flow(bq, sharded=False)
    assert flow.run()["status"] == "idle"
    assert flow.rows() == {}

    flow.put({1: [1]}).run()
    flow.drop(1)
    assert flow.run("full", allow_history_loss=True)["held_dates"] == days(1)
    assert flow.rows() == {1: [1]}


@pytest.mark.parametrize(
    ("moment", "expression"),
    [("TIMESTAMP({}, 'UTC')", "timestamp_trunc(`at`, DAY)"), ("{}", "DATE(at)")],
    ids=["timestamp", "datetime"],
)
@pytest.mark.slow
def test_a_time_column_partitions_by_utc_day_in_any_script_time_zone(bq, moment, expression):
    # Odd values stand in the first microsecond of their day, and even ones in the last.
    time = "DATETIME_ADD(DATETIME(day), INTERVAL IF(MOD(n, 2) = 1, 0, 86399999999) MICROSECOND)"
    flow = Flow(bq).put({1: [1, 2], 2: [3, 4], 3: [5, 6]})
    flow.define(f"SELECT {moment.format(time)} AS `at`, day, n FROM source")
    flow.run(table={"partition_expression": expression})
    flow.put({2: [7, 8]})

    [result] = bq.query(f"""
        SET @@time_zone = 'America/Los_Angeles';
        CALL `{bq.library}.run_flow`('{flow.source}', '{flow.transform}', '{flow.destination}', NULL, NULL)""")
    assert (result["dates"], result["rows_written"]) == (days(2), 2)
    assert flow.rows() == {1: [1, 2], 2: [7, 8], 3: [5, 6]}
    assert flow.table().time_partitioning.field == "at"


@pytest.mark.slow
def test_bounds_caps_and_batches_limit_a_run(bq):
    flow = Flow(bq, sharded=False).put({number: [number] for number in range(1, 9)})
    bounds = {"earliest_date": 20240102, "latest_date": "20240107"}

    result = flow.run(max_dates_per_run=5, batch_days=2, **bounds)
    assert [(batch["start_date"], batch["end_date"]) for batch in result["batches"]] == [
        (day(2), day(3)),
        (day(4), day(5)),
        (day(6), day(6)),
    ]
    assert flow.run("full", **bounds)["dates"] == days(2, 3, 4, 5, 6, 7)
    assert list(flow.rows()) == [2, 3, 4, 5, 6, 7]


def test_a_dry_run_returns_the_plan_and_writes_nothing(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    plan = flow.run(dry_run=True, max_source_gb=1e-9)

    assert (plan["status"], reasons(plan), plan["rows_written"]) == ("planned", {1: "new", 2: "new"}, 0)
    assert plan["source_bytes"] == 32
    assert "max_source_gb" in plan["problems"][0]
    assert flow.own_tables() == []


def test_a_run_that_would_read_too_much_fails_first(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    with pytest.raises(BadRequest, match=r"2 dates are due.*over max_source_gb.*max_dates_per_run"):
        flow.run(max_source_gb=20e-9)
    assert flow.own_tables() == ["bqtools_runs"]
    assert flow.run(max_source_gb=20e-9, max_dates_per_run=1)["dates"] == days(1)


def test_the_bytes_of_a_plan_include_its_window_once(bq):
    flow = Flow(bq).put({number: [number] for number in range(1, 10)})
    flow.run(lookback_days=2)
    flow.put({3: [30], 7: [70]})
    # Days 3 to 5 and 7 to 9 are due. They read nine shards of 16 bytes.
    plan = flow.run(lookback_days=2, dry_run=True, max_source_gb=140e-9)
    assert (plan["dates"], plan["source_bytes"], found(plan)) == (days(3, 4, 5, 7, 8, 9), 144, {"over_budget": []})


def test_empty_dates_do_not_use_up_the_cap(bq):
    flow = Flow(bq).put({1: [1], 20: [2], 40: [3]})
    result = flow.run(max_dates_per_run=2)
    assert (flow.rows(), found(result)) == ({1: [1], 20: [2]}, {"pending": [40]})


@pytest.mark.slow
def test_additional_days_count_back_from_the_newest_real_date(bq, engine):
    engine.set_clock(datetime(2024, 1, 5, tzinfo=UTC))
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3], 900: [9]})
    flow.run("date_range", end_date=day(900))
    flow.run_range(4, 5)
    assert reasons(flow.run(replace_additional_date_partitions=2)) == {2: "additional", 3: "additional"}


def test_a_source_partitioned_by_ingestion_hour_is_followed(bq):
    flow = Flow(bq)
    flow.source = bq.id("hits")
    bq.query(f"CREATE TABLE `{flow.source}` (n INT64) PARTITION BY TIMESTAMP_TRUNC(_PARTITIONTIME, HOUR)")
    flow.function(
        flow.transform,
        f"""SELECT DATE(_PARTITIONTIME) AS day, n FROM `{flow.source}`
        WHERE DATE(_PARTITIONTIME) BETWEEN start_date AND end_date""",
    )
    for rows, expected in [
        ("('2024-01-01 05:00:00', 1), ('2024-01-02 05:00:00', 2)", days(1, 2)),
        ("('2024-01-01 23:00:00', 3)", days(1)),
    ]:
        bq.query(f"INSERT INTO `{flow.source}` (_PARTITIONTIME, n) VALUES {rows}")
        assert bq.run_flow(flow.source, flow.transform, flow.destination)["dates"] == expected
    assert flow.rows() == {1: [1, 3], 2: [2]}
