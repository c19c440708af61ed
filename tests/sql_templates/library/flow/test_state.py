"""Adoption, the lower bound, repair of the destination, and the tables that a flow keeps."""

from datetime import UTC, datetime

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days, reasons, rows_sql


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


def test_adopted_history_without_a_source_is_held(bq):
    flow = Flow(bq).put({2: [2], 4: [4]})
    foreign_table(flow, {1: [1], 2: [2], 3: [3], 4: [4]})
    assert flow.run()["status"] == "idle"
    assert flow.run("full")["held_dates"] == days(1, 3)
    assert flow.rows() == {1: [1], 2: [2], 3: [3], 4: [4]}


def test_an_adopted_partition_is_settled_if_it_was_written_late_enough(bq, engine):
    engine.set_clock(datetime(2024, 1, 5, 12, tzinfo=UTC))
    flow = Flow(bq).put({1: [1], 2: [2]})
    foreign_table(flow, {1: [1], 2: [2]})
    engine.set_clock(datetime(2024, 1, 9, 12, tzinfo=UTC))
    assert reasons(flow.run(settle_after_days=3)) == {2: "settle"}


def test_a_first_range_sets_a_lower_bound_that_full_removes(bq):
    flow = Flow(bq).put({2: [2], 3: [3], 4: [4]})
    flow.run_range(3, 3)
    assert flow.run()["dates"] == days(4)
    flow.run("full")
    assert flow.put({1: [1]}).run()["dates"] == days(1)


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


def test_a_destination_partitioned_by_month_is_refused_until_a_full_run(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    foreign_table(flow, {1: [1]}, "DATE_TRUNC(day, MONTH)")
    with pytest.raises(BadRequest, match="not partitioned by day"):
        flow.run()
    flow.run("full")
    assert (flow.rows(), flow.table().time_partitioning.type_) == ({1: [1], 2: [2]}, "DAY")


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
    assert (built["revision"], built["destination_id"], built["format_version"]) == (revision, flow.destination, 1)
    assert (idle["status"], refused["status"], failed["status"]) == ("idle", "failed", "failed")
    assert "boom" in failed["error"]
    assert failed["revision"] != revision
    for table in map(bq.client.get_table, (flow.state, bq.id("bqtools_runs"))):
        assert (table.expires.year, table.labels, table.time_partitioning) == (9999, {"bqtools_format": "1"}, None)


def test_a_state_table_of_a_newer_format_is_refused(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    bq.query(f"UPDATE `{flow.state}` SET format_version = 2 WHERE partition_date IS NULL")
    with pytest.raises(BadRequest, match="A newer bqtools library wrote the state table"):
        flow.run()
