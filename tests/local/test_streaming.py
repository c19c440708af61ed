from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest

NOON = datetime(2024, 1, 2, 12, tzinfo=UTC)
BUFFER = "__STREAMING_UNPARTITIONED__"
PARTITIONS = "SELECT partition_id, total_rows FROM INFORMATION_SCHEMA.PARTITIONS WHERE table_name = 't' ORDER BY 1"


def stream(run, *rows):
    assert run.client.insert_rows_json(f"{run.dataset}.t", rows) == []


@pytest.fixture
def streamed(run, engine):
    engine.set_clock(NOON)
    run("CREATE TABLE t PARTITION BY d AS SELECT d FROM UNNEST([DATE '2024-01-01', '2024-01-02']) AS d")
    stream(run, {"d": "2024-01-02"}, {"d": "2024-01-03"})


def test_queries_see_streamed_rows_before_the_metadata_does(run, engine, streamed):
    assert run("SELECT COUNT(*) FROM t") == [(4,)]
    assert run(PARTITIONS) == [("20240101", 1), ("20240102", 1), (BUFFER, 2)]
    assert run("SELECT row_count, size_bytes FROM __TABLES__") == [(2, 16)]
    table = run.client.get_table(f"{run.dataset}.t")
    assert (table.num_rows, table.streaming_buffer.estimated_rows) == (2, 2)
    [(streamed_at,)] = run("SELECT MAX(last_modified_time) FROM INFORMATION_SCHEMA.PARTITIONS")

    engine.flush_streaming()

    assert run(PARTITIONS) == [("20240101", 1), ("20240102", 2), ("20240103", 1)]
    assert run("SELECT row_count FROM __TABLES__") == [(4,)]
    times = run("SELECT last_modified_time FROM INFORMATION_SCHEMA.PARTITIONS ORDER BY partition_id")
    assert [time > streamed_at for (time,) in times] == [False, True, True]
    assert run.client.get_table(f"{run.dataset}.t").streaming_buffer is None


def test_each_batch_leaves_the_buffer_after_90_minutes(run, engine, streamed):
    engine.set_clock(NOON + timedelta(minutes=80))
    stream(run, {"d": "1959-12-31"}, {"d": "2160-01-01"}, {"d": None})
    assert run(PARTITIONS)[-1] == (BUFFER, 5)
    engine.set_clock(NOON + timedelta(minutes=100))
    assert run(PARTITIONS)[2:] == [("20240103", 1), (BUFFER, 3)]
    engine.set_clock(NOON + timedelta(minutes=180))
    assert run(PARTITIONS)[3:] == [("__NULL__", 1), ("__UNPARTITIONED__", 2)]


def test_a_buffered_row_has_no_ingestion_time(run, engine):
    engine.set_clock(NOON)
    run("CREATE TABLE t (x INT64) PARTITION BY _PARTITIONDATE; INSERT t (x) VALUES (1)")
    stream(run, {"x": 2})
    assert run("SELECT x FROM t WHERE _PARTITIONTIME IS NULL") == [(2,)]
    assert run(PARTITIONS) == [("20240102", 1), (BUFFER, 1)]
    engine.set_clock(NOON + timedelta(days=1))
    assert run(PARTITIONS) == [("20240102", 2)]


def test_an_unpartitioned_table_has_a_buffer_too(run, engine):
    run("CREATE TABLE t (x INT64)")
    stream(run, {"x": 1})
    run("ALTER TABLE t SET OPTIONS (description = 'Streamed')")
    counts = "SELECT row_count, (SELECT COUNT(*) FROM t) FROM __TABLES__"
    assert run(counts) == [(0, 1)]
    engine.flush_streaming()
    assert run(counts) == [(1, 1)]


def test_dml_cannot_reach_the_buffer(run, streamed):
    with pytest.raises(BadRequest, match="streaming buffer"):
        run("DELETE t WHERE TRUE")
    assert run("DELETE t WHERE d = '2024-01-01'; SELECT COUNT(*) FROM t") == [(3,)]


def test_a_table_cannot_be_renamed_for_8_days_after_streaming(run, engine, streamed):
    engine.set_clock(NOON + timedelta(days=7))
    with pytest.raises(BadRequest, match="streaming data"):
        run("ALTER TABLE t RENAME TO u")
    engine.set_clock(NOON + timedelta(days=9))
    assert run("ALTER TABLE t RENAME TO u; SELECT COUNT(*) FROM u") == [(4,)]
