"""Long histories stay inside BigQuery's limits, and past our own limits a run refuses at once."""

import json

import pytest
from google.api_core.exceptions import BadRequest, GoogleAPIError

from bqtools.local import variable_sizes
from bqtools.sql import literal
from tests.support.flows import Flow, day, days, observing

MB = 1_000_000


class Crash(BaseException):
    """Ends a script with no handler run, as a cancelled job ends."""


def fill(bq, table, first, last):
    """Gives the table a row on each of these days."""
    bq.query(f"CREATE TABLE IF NOT EXISTS `{table}` (day DATE, n INT64) PARTITION BY day")
    for start in range(first, last + 1, 4000):
        dates = f"GENERATE_DATE_ARRAY({literal(day(start))}, {literal(day(min(start + 3999, last)))})"
        bq.query(f"INSERT INTO `{table}` (day, n) SELECT day, 1 FROM UNNEST({dates}) AS day")


def check_limits(flow, engine, count, **options):
    """The engine itself holds variables to BigQuery's limits."""
    lengths = []
    with observing(engine, lambda step: lengths.append(len(step.text))):
        result = flow.run(**options)
    assert (len(result["dates"]), result["rows_written"]) == (count, count)
    assert max((batch["end_date"] - batch["start_date"]).days for batch in result["batches"]) < 4000
    assert max(lengths) < MB / 10
    assert len(json.dumps(result, default=str)) < 10 * MB


@pytest.mark.slow
def test_ten_thousand_partitions(bq, engine):
    flow = Flow(bq, sharded=False)
    fill(bq, flow.source, -9999, 0)
    check_limits(flow, engine, 10_000, batch_days=4000)
    assert flow.put({-5000: [2]}).run()["dates"] == days(-5000)
    with pytest.raises(BadRequest, match=r"more than 2,000,000 versions.*lookback_days"):
        flow.run(lookback_days=365)


@pytest.mark.slow
def test_ten_years_of_daily_shards(bq, engine):
    flow = Flow(bq).put({number: [1] for number in range(-3652, 1)})
    check_limits(flow, engine, 3653)
    assert flow.put({-2000: [2]}).run()["dates"] == days(-2000)


@pytest.mark.slow
def test_the_deepest_path_fits_with_the_most_dates_and_batches(bq, engine, monkeypatch):
    """A swap that adopts a full table. It is cancelled after a batch, so room is kept for the dates still to come."""
    flow = Flow(bq, sharded=False).define()
    fill(bq, flow.source, -14999, -5000)
    fill(bq, bq.id("later"), -4999, 0)
    fill(bq, flow.destination, -14999, -5000)
    monkeypatch.setattr(variable_sizes, "MAX_TOTAL", variable_sizes.MAX_TOTAL - 15_000 * variable_sizes.VALUE)
    # If the second source could lose history, the batches with old rows would come last.
    options = {"additional_sources": [bq.id("later")], "allow_history_loss": [bq.id("later")]}
    inserts = []

    def cancel_the_second_batch(step):
        if step.kind == "dml" and f"`{flow.transform}`(" in step.text:
            inserts.append(step)
            if len(inserts) == 2:
                raise Crash

    with observing(engine, cancel_the_second_batch), pytest.raises(GoogleAPIError, match="cancelled"):
        flow.run("full", {"clustering_column_list": ["n"]}, batch_days=15, **options)
    assert bq.value(f"SELECT COUNT(*) FROM `{bq.id('bqtools_new_out')}`") == 15


@pytest.mark.slow
def test_a_batch_whose_insert_is_too_long_is_halved(bq):
    flow = Flow(bq, sharded=False).put({number: [1] for number in range(1, 100, 2)})
    wide = ", ".join(f"n AS {'c' * 290}{number}" for number in range(80))
    bq.query(f"CREATE VIEW `{bq.id('wide')}` AS SELECT day, n, {wide} FROM `{flow.source}`")
    flow.define().run()
    flow.function(flow.transform, f"SELECT * FROM `{bq.id('wide')}` WHERE day BETWEEN start_date AND end_date")
    flow.put({number: [2] for number in range(1, 100, 2)}).run(on_transform_change="keep")
    assert flow.rows() == {number: [2] for number in range(1, 100, 2)}


@pytest.mark.slow
def test_past_a_limit_a_run_refuses_at_once(bq):
    flow = Flow(bq, sharded=False).put({1: [1]})
    with pytest.raises(BadRequest, match=r"more than 15000 days.*Name fewer"):
        flow.run_range(-19000, 1)
    assert flow.run_range(-19000, 1, earliest_date=day(1), dry_run=True)["dates"] == days(1)
    with pytest.raises(BadRequest, match="more than 100 sources"):
        flow.run(additional_sources=[bq.id(f"other{number}") for number in range(100)])
    with pytest.raises(BadRequest, match=r"more than 1000 batches.*batch_days"):
        flow.run_range(-1000, 1, batch_days=1)

    bq.query(f"""CREATE TABLE `{bq.id("yearly")}` PARTITION BY DATE_TRUNC(day, YEAR) AS
        SELECT day FROM UNNEST(GENERATE_DATE_ARRAY('1980-01-01', '2024-01-01', INTERVAL 1 YEAR)) AS day""")
    with pytest.raises(BadRequest, match="more than 15000 shards and partition dates"):
        flow.run(additional_sources=[bq.id("yearly")])
    assert flow.own_tables() == ["bqtools_runs", "yearly"]


@pytest.mark.slow
def test_the_most_sources_fit_into_one_query_and_take_little_room_in_the_flow(bq, engine):
    """By the growth from two sources to four. The flow is held in up to eight variables at once."""
    flow = Flow(bq, sharded=False).put({1: [1]}).define()
    others = [bq.id(f"{'long_name_' * 5}{number}") for number in range(3)]
    for table in others:
        fill(bq, table, 1, 1)

    def sizes(additional_sources):
        seen = []

        def measure(step):
            if step.kind == "query" and step.text.startswith("WITH listed_inputs"):
                seen.append(len(step.text))
            elif step.kind == "expression" and "p_flow.observe_sql" in step.text:
                seen.append(variable_sizes.physical(step.variables["p_flow"].value))

        with observing(engine, measure):
            flow.run(dry_run=True, additional_sources=additional_sources, time_zone="Asia/Tokyo")
        return seen

    few, more = sizes(others[:1]), sizes(others)
    flow_size, sql_length = (low + (high - low) * 49 for low, high in zip(few, more, strict=True))
    assert flow_size < MB / 6
    assert sql_length < MB
