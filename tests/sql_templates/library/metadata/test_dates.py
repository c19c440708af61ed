"""The public routines that list shards and partitions."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, day, days


def listed(bq, kind, arguments):
    [row] = bq.query(f"""
        DECLARE dates ARRAY<DATE>;
        DECLARE oldest, newest DATE;
        CALL `{bq.library}.get_date_{kind}s`({arguments}, dates);
        CALL `{bq.library}.get_first_date_{kind}`({arguments}, oldest);
        CALL `{bq.library}.get_last_date_{kind}`({arguments}, newest);
        SELECT dates, oldest, newest""")
    return tuple(row.values())


def test_shards_are_matched_strictly_and_listed_newest_first(bq):
    Flow(bq).put({1: [1], 3: []}).put({3: [3], 4: [4]}, "intraday").put({5: [5]}, "fresh")
    strays = ["src_20240199", "src_backup_20240106", "src_20240107_old", "src_120240108", "srcx20240109"]
    bq.query(";".join(f"CREATE TABLE `{bq.id(name)}` (n INT64)" for name in strays))

    assert listed(bq, "shard", f"'{bq.dataset}', 'src_'") == (days(5, 4, 3, 1), day(1), day(5))
    assert listed(bq, "shard", f"'{bq.dataset}', 'none_'") == ([], None, None)


@pytest.mark.parametrize(
    ("partitioning", "expected"),
    [
        ("DATE(moment)", days(3, 1)),
        ("TIMESTAMP_TRUNC(moment, HOUR)", days(3, 1)),
        ("TIMESTAMP_TRUNC(moment, MONTH)", days(*range(31, 0, -1))),
    ],
)
def test_partitions_of_any_length_give_days(bq, partitioning, expected):
    bq.query(f"""
        CREATE TABLE `{bq.id("t")}` PARTITION BY {partitioning} AS
        SELECT moment
        FROM UNNEST([TIMESTAMP '2024-01-01 01:00:00', '2024-01-01 02:00:00', '2024-01-03', NULL]) moment""")
    assert listed(bq, "partition", f"'{bq.id('t')}'") == (expected, expected[-1], expected[0])


def test_ingestion_time_partitions_count(bq):
    bq.query(f"""
        CREATE TABLE `{bq.id("t")}` (n INT64) PARTITION BY _PARTITIONDATE;
        INSERT INTO `{bq.id("t")}` (_PARTITIONTIME, n) VALUES (TIMESTAMP '2024-01-02', 1)""")
    assert listed(bq, "partition", f"'{bq.id('t')}'") == (days(2), day(2), day(2))


def test_an_empty_table_has_no_dates_and_other_tables_are_refused(bq):
    flow = Flow(bq, sharded=False)
    assert listed(bq, "partition", f"'{flow.source}'") == ([], None, None)

    bq.query(f"CREATE TABLE `{bq.id('plain')}` AS SELECT 1 AS n")
    for name in ("plain", "missing"):
        with pytest.raises(BadRequest, match="does not exist or is not partitioned by time"):
            listed(bq, "partition", f"'{bq.id(name)}'")
