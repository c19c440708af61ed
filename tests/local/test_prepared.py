"""A long query runs from a kept plan from its second time on, which must not show in its answers."""

from datetime import UTC, date, datetime

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.local import prepared

LONG = f"'{'x' * prepared.LONG}' != ''"


@pytest.fixture(autouse=True)
def kept(monkeypatch):
    """Each statement that was run from a kept plan. Every test here must have some."""
    calls, original = [], prepared.KeptPlans.call

    def call(self, query):
        calls.append(original(self, query))
        return calls[-1]

    monkeypatch.setattr(prepared.KeptPlans, "call", call)
    yield
    assert any(calls)


def test_it_reads_the_variables_and_rows_of_the_moment(run):
    assert run(f"""
        DECLARE seen ARRAY<STRING> DEFAULT [];
        DECLARE extra ARRAY<INT64>;
        CREATE TABLE t (n INT64);
        FOR turn IN (SELECT i FROM UNNEST([1, 2, 3, 4]) AS i ORDER BY i) DO
          SET extra = [10 * turn.i, 20 * turn.i];
          BEGIN TRANSACTION;
          INSERT INTO t VALUES (turn.i);
          SET seen = ARRAY_CONCAT(seen, [(
            SELECT FORMAT('%d %d', SUM(n), MAX(e * place)) FROM t, UNNEST(extra) AS e WITH OFFSET AS place WHERE {LONG}
          )]);
          COMMIT TRANSACTION;
        END FOR;
        SELECT seen
    """) == [(["2 20", "6 40", "12 60", "20 80"],)]


def test_awkward_values_arrive_whole(run):
    run(r"""
        CREATE TABLE t AS
        SELECT ['NULL', '', ' a, ] \' " \\'] AS texts, b'\x00\xff' AS data, 0.1 + 0.2 AS ratio,
          JSON '{"a":[null,"b"]}' AS body, STRUCT(CAST(NULL AS STRING) AS nothing) AS inside
    """)
    script = f"DECLARE v DEFAULT (SELECT AS STRUCT * FROM t WHERE {LONG}); SELECT v.*"
    whole = (["NULL", "", " a, ] ' \" \\"], b"\x00\xff", 0.1 + 0.2, {"a": [None, "b"]}, {"nothing": None})
    assert [run(script) for _ in range(3)] == [[whole]] * 3


def test_each_time_zone_gets_its_own_answer(run):
    query = f"""
        SELECT DATE(TIMESTAMP_ADD(moment, INTERVAL 1 HOUR), zone), TIMESTAMP_SUB(moment, INTERVAL 1 DAY),
          TIMESTAMP_DIFF(moment, '2024-01-01 00:00:00+02', HOUR)
        FROM UNNEST([1]) AS one WHERE {LONG}
    """
    declare = "DECLARE zone DEFAULT '{}'; DECLARE moment DEFAULT TIMESTAMP '2024-01-01 20:00:00';"
    answers = [run(declare.format(zone) + query) for zone in ("UTC", "UTC", "Asia/Tokyo", "UTC")]
    assert answers == [[(date(2024, 1, day), datetime(2023, 12, 31, 20, tzinfo=UTC), 22)] for day in (1, 1, 2, 1)]


def test_a_merge_still_refuses_two_matches(run):
    run("CREATE TABLE t AS SELECT 1 AS id, 0 AS n")
    merge = f"""
        MERGE t USING (SELECT 1 AS id, n FROM UNNEST(numbers) AS n WHERE {LONG}) AS s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET n = t.n + s.n
    """
    for numbers in ([1], [20], [300]):
        run(f"DECLARE numbers DEFAULT {numbers}; {merge}")
    with pytest.raises(BadRequest, match="at most one source row"):
        run(f"DECLARE numbers DEFAULT [1, 2]; {merge}")
    assert run("SELECT n FROM t") == [(321,)]
