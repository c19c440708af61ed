"""Long histories stay inside BigQuery's limits, and past our own limits a run refuses at once."""

import json

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.sql import literal
from tests.support.flows import Flow, day, days, observing

MB = 1_000_000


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
    for first in range(-9999, 1, 4000):
        dates = f"GENERATE_DATE_ARRAY({literal(day(first))}, {literal(day(min(first + 3999, 0)))})"
        bq.query(f"INSERT INTO `{flow.source}` (day, n) SELECT day, 1 FROM UNNEST({dates}) AS day")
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
def test_past_a_limit_a_run_refuses_at_once(bq):
    flow = Flow(bq, sharded=False).put({1: [1]})
    with pytest.raises(BadRequest, match=r"more than 15000 days.*Name fewer"):
        flow.run_range(-19000, 1)
    assert flow.run_range(-19000, 1, earliest_date=day(1), dry_run=True)["dates"] == days(1)
    with pytest.raises(BadRequest, match=r"more than 1000 batches.*batch_days"):
        flow.run_range(-1000, 1, batch_days=1)

    bq.query(f"""CREATE TABLE `{bq.id("yearly")}` PARTITION BY DATE_TRUNC(day, YEAR) AS
        SELECT day FROM UNNEST(GENERATE_DATE_ARRAY('1980-01-01', '2024-01-01', INTERVAL 1 YEAR)) AS day""")
    with pytest.raises(BadRequest, match="more than 15000 shards and partition dates"):
        flow.run(additional_sources=[bq.id("yearly")])
    assert flow.own_tables() == ["bqtools_runs", "yearly"]
