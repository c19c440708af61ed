"""The range that a test builds, and the run day by day."""

from datetime import date

import pytest

RANGE = "BETWEEN start_date AND end_date"
TWO_DAYS = "given: {source: [{day: 2026-01-01, n: 1}, {day: 2026-01-03, n: 2}]}"


def test_a_transform_that_depends_on_its_range_fails_though_its_rows_are_as_expected(folder):
    folder.flow(f"SELECT day, n, SUM(n) OVER (ORDER BY day) AS total FROM {{{{ source }}}} WHERE day {RANGE}")
    result = folder.one(f"{{flow: f, {TWO_DAYS}, expect: [{{n: 1}}, {{n: 2}}]}}")
    assert (result.status, result.difference) == ("failed", None)
    [change] = result.day_by_day.changed
    assert (change.expected["total"], change.actual["total"], change.actual["day"]) == (3, 2, date(2026, 1, 3))


def test_a_row_outside_the_range_fails_unless_the_flow_drops_it(folder):
    test = f"{{flow: f, {TWO_DAYS}, expect: [{{n: 1}}, {{n: 2}}]}}"
    folder.flow("SELECT day, n FROM {{ source }}")
    assert "day is 2026-01-03 when asked for 2026-01-01 alone" in folder.one(test).errors[0]
    folder.flow("SELECT day, n FROM {{ source }}", more="execution_options: {on_rows_outside_range: drop}")
    folder.passes(test)


def test_random_values_and_the_order_of_arrays_are_no_disagreement(folder):
    folder.flow(f"""
        SELECT day, GENERATE_UUID() AS id, CURRENT_TIMESTAMP() AS built_at,
          IF(start_date = end_date, [1, 2], [2, 1]) AS a
        FROM {{{{ source }}}} WHERE day {RANGE} AND n > 0
    """)
    [result] = folder.passes(f"{{flow: f, {TWO_DAYS}, expect: [{{day: 2026-01-01}}, {{day: 2026-01-03}}]}}")
    assert result.notes == ["Not compared day by day, since each run changes it: id."]


def test_no_row_escapes_by_lying_far_from_the_expected_ones(folder):
    folder.flow(f"""
        SELECT DATE(TIMESTAMP_SECONDS(epoch), 'Asia/Tokyo') AS day FROM {{{{ source }}}}
        WHERE DATE(TIMESTAMP_SECONDS(epoch), 'Asia/Tokyo') {RANGE}
    """)
    given = "given: {source: [{epoch: 1767308400}, {epoch: 1000000000}]}"
    nothing, one, limited = folder.run(f"""
        - {{flow: f, {given}, expect: []}}
        - {{flow: f, {given}, expect: [{{day: 2026-01-02}}]}}
        - {{flow: f, {given}, start_date: 2026-01-01, expect: [{{day: 2026-01-02}}]}}
    """)
    assert len(nothing.difference.unexpected) == 2
    assert one.difference.unexpected == [{"day": date(2001, 9, 9)}]
    assert limited.passed


def test_a_transform_with_a_row_for_every_day_is_built_for_the_days_of_its_source(folder):
    folder.flow(f"""
        SELECT day, IFNULL(n, 0) AS n FROM UNNEST(GENERATE_DATE_ARRAY(start_date, end_date)) AS day
        LEFT JOIN (SELECT day, n FROM {{{{ source }}}} WHERE day {RANGE} AND born IS NOT NULL) USING (day)
    """)
    given = TWO_DAYS.replace("n: 1", "n: 1, born: 1980-05-05")
    folder.passes(f"{{flow: f, {given}, expect: [{{n: 1}}, {{n: 0}}, {{n: 0}}]}}")


def test_shards_and_late_rows(folder):
    sql = "SELECT day, n, _TABLE_SUFFIX AS shard FROM {{ source }} WHERE {{ bqtools.in_window('day') }}"
    folder.flow(sql, "raw.t_", "execution_options: {lookahead_days: 1}")
    late, empty, too_late = folder.run("""
        - flow: f
          given:
            source: [{day: 2026-01-01, n: 1}, {day: 2026-01-01, n: 2, _TABLE_SUFFIX: 2026-01-02}]
            raw.t_20260103: [{day: 2026-01-02, n: 3}]
            raw.t_intraday_20260103: [{day: 2026-01-03, n: 4}]
          expect: [{n: 1, shard: 20260101}, {n: 2, shard: 20260102}, {n: 3, shard: 20260103}]
        - {flow: f, given: {raw.t_*: []}, expect: []}
        - {flow: f, given: {source: [{day: 2026-01-01, n: 1, _TABLE_SUFFIX: 20260104}]}, expect: []}
    """)
    assert (late.status, empty.status, too_late.status) == ("passed", "passed", "failed")
    assert "lookahead_days: 3" in too_late.errors[0]
    assert "add `_TABLE_SUFFIX: 20260131`" in folder.refuses("{flow: f, given: {source: [{n: 1}]}, expect: []}")


def test_ingestion_time(folder):
    folder.flow(f"SELECT DATE(_PARTITIONTIME) AS day, * FROM {{{{ source }}}} WHERE DATE(_PARTITIONTIME) {RANGE}")
    folder.passes("""
        flow: f
        given:
          source:
            - {_PARTITIONDATE: 2026-01-01, n: 1}
            - {_PARTITIONTIME: 2026-01-02 03:00:00, n: 2}
            - {seen: 2026-01-03 10:15:00, n: 3}
        expect: [{day: 2026-01-01, n: 1}, {day: 2026-01-02, n: 2}, {day: 2026-01-03, n: 3}]
    """)


def test_the_clock_stands_still_at_now(folder):
    folder.flow(f"""
        SELECT day, CURRENT_TIMESTAMP() AS at_, DATE_DIFF(CURRENT_DATE('Asia/Tokyo'), day, DAY) AS age
        FROM {{{{ source }}}} WHERE day {RANGE}
    """)
    folder.passes("""
        - {flow: f, now: 2026-01-05, given: &g {source: [{day: 2026-01-01}]}, expect: [{age: 4, at_: 2026-01-05}]}
        - {flow: f, now: 2026-01-05 20:00, given: *g, expect: [{age: 5, at_: 2026-01-05 20:00}]}
    """)


@pytest.mark.parametrize("yesterday", ["day, total", "*"])
def test_previous_days_are_built_in_order(folder, yesterday):
    sql = f"""
        WITH before AS (SELECT {yesterday} FROM {{{{ destination }}}} WHERE day = DATE_SUB(start_date, INTERVAL 1 DAY))
        SELECT start_date AS day, IFNULL((SELECT total FROM before), 0) + IFNULL(SUM(n), 0) AS total
        FROM {{{{ source }}}} WHERE day {RANGE}
    """
    folder.flow(sql, more="execution_options: {previous_days: 1}")
    folder.passes("""
        - flow: f
          given: {source: [{day: 2026-01-01, n: 1.5}, {day: 2026-01-03, n: 2}]}
          expect: [{day: 2026-01-01, total: 1.5}, {day: 2026-01-02, total: 1.5}, {day: 2026-01-03, total: 3.5}]
        - flow: f
          given: {destination: [{day: 2025-12-30, total: 10}], source: [{day: 2026-01-01, n: 0.5}]}
          expect: [{day: 2025-12-31, total: 10}, {day: 2026-01-01, total: 10.5}]
        - flow: f
          given: {source: [{day: 2026-01-01, n: 1}, {day: 2026-01-03, n: 2}]}
          start_date: 2026-01-03
          expect: [{total: 3}]
    """)
