"""02:30 UTC on 8 March 2026 is 18:30 on the 7th in Los Angeles, hours before its clocks go forward."""

from datetime import UTC, date, datetime, time

import pytest
from google.api_core.exceptions import BadRequest
from google.cloud import bigquery

MOMENT = datetime(2026, 3, 8, 2, 30, tzinfo=UTC)
LOCAL_MIDNIGHT = datetime(2026, 3, 7, 8, tzinfo=UTC)
TABLE = "CREATE TABLE t PARTITION BY DATE(ts) AS SELECT TIMESTAMP '2026-03-08 02:30:00' AS ts, DATE '2026-03-07' AS d"
ZONE = "SET @@time_zone = 'America/Los_Angeles'"
ANSWERS = {
    "CURRENT_DATE()": date(2026, 3, 7),
    "CURRENT_DATE('UTC')": date(2026, 3, 8),
    "DATE(ts)": date(2026, 3, 7),
    "DATE(ts, 'UTC')": date(2026, 3, 8),
    "DATE(DATETIME '2026-03-08 01:00:00')": date(2026, 3, 8),
    "DATE(d)": date(2026, 3, 7),
    "CAST(ts AS DATE)": date(2026, 3, 7),
    "EXTRACT(DATE FROM ts)": date(2026, 3, 7),
    "EXTRACT(HOUR FROM ts)": 18,
    "EXTRACT(HOUR FROM ts AT TIME ZONE 'UTC')": 2,
    "EXTRACT(DAY FROM d)": 7,
    "DATETIME(ts)": datetime(2026, 3, 7, 18, 30),
    "DATETIME(ts, 'UTC')": datetime(2026, 3, 8, 2, 30),
    "TIME(ts)": time(18, 30),
    "STRING(ts)": "2026-03-07 18:30:00-08",
    "CAST(ts AS STRING)": "2026-03-07 18:30:00-08",
    "CAST(d AS STRING)": "2026-03-07",
    "FORMAT_TIMESTAMP('%F %H', ts)": "2026-03-07 18",
    "FORMAT_TIMESTAMP('%F %H', ts, 'UTC')": "2026-03-08 02",
    "FORMAT_DATE('%Y%m%d', d)": "20260307",
    "TIMESTAMP_TRUNC(ts, DAY)": LOCAL_MIDNIGHT,
    "TIMESTAMP(d)": LOCAL_MIDNIGHT,
    "TIMESTAMP(d, 'UTC')": datetime(2026, 3, 7, tzinfo=UTC),
    "CAST(d AS TIMESTAMP)": LOCAL_MIDNIGHT,
    "TIMESTAMP '2026-03-07'": LOCAL_MIDNIGHT,
    "TIMESTAMP '2026-03-08 02:30:00+00'": MOMENT,
    "TIMESTAMP('2026-03-07 18:30:00')": MOMENT,
    "SAFE_CAST('2026-13-45' AS TIMESTAMP)": None,
    "PARSE_TIMESTAMP('%Y%m%d', '20260307')": LOCAL_MIDNIGHT,
    "TIMESTAMP_ADD(ts, INTERVAL 1 DAY)": datetime(2026, 3, 9, 2, 30, tzinfo=UTC),
    "TIMESTAMP_DIFF(ts, '2026-03-07', HOUR)": 18,
    "TIMESTAMP_MICROS(UNIX_MICROS(ts))": MOMENT,
    "ts < '2026-03-08'": True,
    "ts BETWEEN '2026-03-07 18:00:00' AND '2026-03-07 19:00:00'": True,
    "d = '2026-03-07'": True,
    "IF(FALSE, ts, '2026-03-07')": LOCAL_MIDNIGHT,
    "day_of(ts)": date(2026, 3, 7),
    "day_of('2026-03-07')": date(2026, 3, 7),
    "midnight": LOCAL_MIDNIGHT,
    "(SELECT DATE(MAX(moment)) FROM UNNEST([ts]) AS moment)": date(2026, 3, 7),
}


def test_functions_casts_and_literals_take_the_default_zone(run, engine):
    engine.set_clock(MOMENT)
    run(f"{TABLE}; CREATE FUNCTION day_of(moment TIMESTAMP) AS (DATE(moment))")
    [row] = run(f"""
        DECLARE midnight TIMESTAMP;
        {ZONE};
        SET midnight = '2026-03-07';
        SELECT {", ".join(ANSWERS)} FROM t
    """)
    assert dict(zip(ANSWERS, row, strict=True)) == ANSWERS


def test_the_zone_ends_with_its_job_and_partitions_stay_in_utc(run):
    query = "SELECT DISTINCT DATE(ts), partition_id FROM t, INFORMATION_SCHEMA.PARTITIONS"
    assert run(f"{TABLE}; {ZONE}; INSERT t SELECT * FROM t; {query}") == [(date(2026, 3, 7), "20260308")]
    assert run(query) == [(date(2026, 3, 8), "20260308")]
    job = run.job(query, connection_properties=[bigquery.ConnectionProperty("time_zone", "America/Los_Angeles")])
    assert [row[0] for row in job.result()] == [date(2026, 3, 7)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("SET @@time_zone = 'Mars/Olympus'", "Invalid time zone"),
        (f"{TABLE}; {ZONE}; INSERT t (ts) VALUES ('2026-03-07')", "needs a type"),
    ],
)
def test_refusals(run, script, message):
    with pytest.raises(BadRequest, match=message):
        run(script)
