"""Adoption, the lower bound, repair of the destination, and the tables that a flow keeps."""

from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, found, reasons, rows_sql


def foreign_table(flow, contents, partitioning="day"):
    rows = " UNION ALL ".join(rows_sql(*item) for item in contents.items())
    flow.bq.query(f"CREATE OR REPLACE TABLE `{flow.destination}` PARTITION BY {partitioning} AS {rows}")


def test_a_table_is_adopted_after_a_neighbour_was_rewritten(bq):
    flow = Flow(bq).put({number: [number] for number in range(1, 6)}).define_window(0, 1)
    foreign_table(flow, {2: [2, 3], 3: [3, 4], 4: [4, 5], 5: [5]})
    flow.put({4: [40]})

    assert reasons(flow.run(lookahead_days=1)) == {3: "stale", 4: "stale"}
    assert flow.rows() == {2: [2, 3], 3: [3, 40], 4: [5, 40], 5: [5]}
    flow.put({2: [20]})
    assert flow.run(lookahead_days=1)["dates"] == days(2)


@pytest.mark.slow
def test_adopted_history_without_a_source_is_held(bq):
    flow = Flow(bq).put({2: [2], 4: [4]})
    foreign_table(flow, {1: [1], 2: [2], 3: [3], 4: [4]})
    assert flow.run()["status"] == "idle"
    assert found(flow.run("full")) == {"held": [1], "in_doubt": [3]}
    assert flow.rows() == {1: [1], 2: [2], 3: [3], 4: [4]}


@pytest.mark.slow
def test_an_adopted_date_that_its_first_rebuild_would_halve_waits_for_a_decision(bq):
    flow = Flow(bq)
    foreign_table(flow, {1: [1, 1], 2: [2, 2, 2], 3: [3, 3, 3]})
    result = flow.put({1: [10], 2: [20], 3: [30, 30]}).run()
    assert (result["dates"], found(result), result["held_dates"]) == (days(1, 3), {"in_doubt": [2]}, days(2))
    assert (found(again := flow.run()), again["status"]) == ({"in_doubt": [2]}, "idle")
    assert flow.rows() == {1: [10], 2: [2, 2, 2], 3: [30, 30]}

    assert reasons(flow.run(decision="rebuild")) == {2: "decided"}
    assert flow.rows()[2] == [20]


def test_an_adopted_total_is_kept_where_the_source_has_only_the_rest_of_its_day(bq):
    flow = Flow(bq, sharded=False).define("SELECT day, SUM(n) AS n FROM source GROUP BY day")
    foreign_table(flow, {1: [100], 2: [100], 3: [100]})
    result = flow.put({2: [1], 3: [60, 60]}).run()
    assert (result["dates"], found(result)["in_doubt"]) == (days(3), [2])
    assert flow.rows() == {1: [100], 2: [100], 3: [120]}


def test_adoption_beside_a_state_leaves_the_built_records(bq):
    flow = Flow(bq).put({2: [2], 3: [3]})
    flow.run()
    bq.query(f"INSERT INTO `{flow.destination}` (day, n) {rows_sql(1, [1])}")
    flow.define("SELECT day, -n AS n FROM source")
    assert flow.run(on_transform_change="keep")["held_dates"] == days(1)
    assert reasons(flow.run()) == {2: "transform", 3: "transform"}
    assert flow.rows() == {1: [1], 2: [-2], 3: [-3]}


def test_an_adopted_partition_is_settled_if_it_was_written_late_enough(bq, engine):
    engine.set_clock(datetime(2024, 1, 5, 12, tzinfo=UTC))
    flow = Flow(bq).put({1: [1], 2: [2]})
    foreign_table(flow, {1: [1], 2: [2]})
    engine.set_clock(datetime(2024, 1, 9, 12, tzinfo=UTC))
    assert reasons(flow.run(settle_after_days=3)) == {2: "settle"}


@pytest.mark.slow
def test_a_first_range_sets_a_lower_bound_that_full_removes(bq):
    flow = Flow(bq).put({2: [2], 3: [3], 4: [4]})
    flow.run_range(3, 3)
    result = flow.run()
    assert (result["dates"], found(result)) == (days(4), {"below_bound": [2]})
    assert "never built (1): 2024-01-02. To build them, run them as a date_range" in result["warnings"][0]
    assert found(flow.run(earliest_date="2024-01-03", dry_run=True)) == {}
    flow.run("full")
    assert flow.put({1: [1]}).run()["dates"] == days(1)


@pytest.mark.slow
def test_the_state_follows_the_table(bq):
    contents = {1: [1], 2: [2], 3: []}
    flow = Flow(bq).put(contents)
    flow.run()
    for damage, expected in [
        (f"DELETE FROM `{flow.destination}` WHERE n = 2", {2: "missing"}),
        (f"TRUNCATE TABLE `{flow.destination}`", {1: "missing", 2: "missing"}),
        (f"DROP TABLE `{flow.destination}`", {1: "missing", 2: "missing"}),
        (f"DROP TABLE `{flow.state}`", {3: "new"}),
        (f"TRUNCATE TABLE `{flow.state}`", {3: "new"}),
    ]:
        bq.query(damage)
        assert reasons(flow.run()) == expected, damage
        assert flow.rows() == {1: [1], 2: [2]}

    foreign_table(flow, {1: [-1], 2: [-2]})
    assert reasons(flow.run()) == {1: "missing", 2: "missing"}
    assert bq.value(f"SELECT COUNTIF(partition_date IS NULL) FROM `{flow.state}`") == 1


@pytest.mark.slow
def test_an_older_copy_that_is_renamed_into_place_is_refilled(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    flow.run()
    bq.query(f"CREATE TABLE `{bq.id('copy')}` PARTITION BY day AS SELECT * FROM `{flow.destination}`")
    flow.put({2: [20]}).drop(1)
    flow.run()
    bq.query(f"DROP TABLE `{flow.destination}`; ALTER TABLE `{bq.id('copy')}` RENAME TO out")
    assert (reasons(result := flow.run()), found(result)) == ({2: "missing"}, {"held": [1]})
    assert flow.rows() == {1: [1], 2: [20]}


@pytest.mark.slow
def test_history_that_the_table_loses_is_reported_until_it_is_restored(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    flow.run()
    flow.drop(1)
    bq.query(f"TRUNCATE TABLE `{flow.destination}`")
    assert (reasons(result := flow.run()), found(result)) == ({2: "missing"}, {"history_gone": [1]})

    bq.query(f"INSERT INTO `{flow.destination}` (day, n) {rows_sql(1, [1])}")
    assert found(flow.run("full")) == {"held": [1]}
    assert flow.rows() == {1: [1], 2: [2]}


@pytest.mark.slow
def test_rows_changed_by_hand_are_reported_and_left(bq):
    flow = Flow(bq).put({1: [1, 2, 3], 2: [2], 3: [3]})
    flow.run()
    bq.query(f"""DELETE FROM `{flow.destination}` WHERE day = '2024-01-01' AND n > 1;
        INSERT INTO `{flow.destination}` (day, n) VALUES ('2024-01-02', 9)""")
    for _ in range(2):
        assert (found(result := flow.run()), result["status"]) == ({"deleted_rows": [1], "gained_rows": [2]}, "idle")
    assert reasons(flow.run(decision="rebuild", dry_run=True)) == {2: "decided"}
    assert found(flow.run(decision="keep_history")) == found(flow.run()) == {"deleted_rows": [1]}
    assert flow.rows() == {1: [1], 2: [2, 9], 3: [3]}


@pytest.mark.slow
def test_expired_partitions_are_reported_and_refilled_once_the_expiry_is_lifted(bq, engine):
    engine.set_clock(datetime(2024, 1, 4, tzinfo=UTC))
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]})
    flow.run(table={"partition_expiration_days": 10})
    engine.set_clock(datetime(2024, 1, 13, 12, tzinfo=UTC))
    assert (found(result := flow.run()), result["status"], result["warnings"]) == ({"expired": [1, 2]}, "idle", [])

    bq.query(f"ALTER TABLE `{flow.destination}` SET OPTIONS (partition_expiration_days = NULL)")
    assert reasons(flow.run()) == {1: "missing", 2: "missing"}


@pytest.mark.slow
def test_another_source_is_refused_until_a_full_run_moves_the_flow(bq):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2], 3: [3]})
    flow.run()
    moved = Flow(bq).put({2: [20], 3: [30]})
    with pytest.raises(BadRequest, match=r"is built from \S+src, not from \S+src_\..*execution_mode full"):
        moved.run()
    assert moved.run("full")["held_dates"] == days(1)
    assert (moved.run()["status"], moved.rows()) == ("idle", {1: [1], 2: [20], 3: [30]})


@pytest.mark.slow
def test_a_state_that_was_restored_on_top_of_itself_is_repaired(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    flow.run()
    bq.query(f"CREATE TABLE `{bq.id('backup')}` AS SELECT * FROM `{flow.state}`")
    flow.put({2: [20]}).run()
    bq.query(f"INSERT INTO `{flow.state}` SELECT * FROM `{bq.id('backup')}`")
    assert reasons(flow.put({3: [3]}).run()) == {3: "new"}
    assert bq.value(f"SELECT COUNT(*) FROM `{flow.state}`") == 4


@pytest.mark.slow
def test_a_destination_partitioned_by_month_is_refused_until_a_full_run(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    foreign_table(flow, {1: [1]}, "DATE_TRUNC(day, MONTH)")
    with pytest.raises(BadRequest, match="not partitioned by day"):
        flow.run()
    flow.run("full")
    assert (flow.rows(), flow.table().time_partitioning.type_) == ({1: [1], 2: [2]}, "DAY")


@pytest.mark.slow
def test_every_run_is_on_record_in_tables_that_do_not_expire(bq):
    bq.query(f"ALTER SCHEMA `{bq.dataset}` SET OPTIONS (default_table_expiration_days = 1)")
    flow = Flow(bq).put({1: [1, 1]})
    revision = flow.run()["revision"]
    flow.run()
    flow.run(dry_run=True)
    with pytest.raises(BadRequest, match="unknown key"):
        flow.run(typo=1)
    with pytest.raises(BadRequest, match="boom"):
        flow.define("SELECT day, IF(n > 0, ERROR('boom'), n) AS n FROM source").run("full")

    built, idle, refused, failed = flow.log()
    assert (built["status"], reasons(built), built["rows_written"]) == ("ok", {1: "new"}, 2)
    assert (built["revision"], built["destination_id"], built["format_version"]) == (revision, flow.destination, 3)
    assert (idle["status"], refused["status"], failed["status"]) == ("idle", "failed", "failed")
    assert failed["error"] == "Building 2024-01-01 failed in the INSERT."
    assert failed["revision"] != revision
    for table in map(bq.client.get_table, (flow.state, bq.id("bqtools_runs"))):
        assert (table.expires.year, table.labels, table.time_partitioning) == (9999, {"bqtools_format": "3"}, None)


def test_a_state_table_of_a_newer_format_is_refused(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    bq.query(f"UPDATE `{flow.state}` SET format_version = 4 WHERE partition_date IS NULL")
    with pytest.raises(BadRequest, match="A newer bqtools library wrote the state table"):
        flow.run()
