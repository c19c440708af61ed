"""Adopted rows are history, under the rules that hold for any other."""

import pytest

COPY = {"copy": "SELECT day, n FROM {{ source }} WHERE {{ bqtools.in_range('day') }}"}
FORMAT_1 = """
CREATE OR REPLACE TABLE `~.bqtools_state_orders` OPTIONS (labels = [('bqtools_format', '1')]) AS
SELECT
  partition_date,
  ARRAY(SELECT AS STRUCT i.source, i.source_date, 0 AS kind, i.version FROM UNNEST(built_from) AS i) AS inputs,
  row_count, built_at, recorded_at, revision, is_stale, failure, failure_key,
  IF(partition_date IS NULL, 1, NULL) AS format_version, writer, lease_expires_at, lower_bound
FROM `~.bqtools_state_orders`;
ALTER TABLE `~.bqtools_runs` DROP COLUMN findings
"""


def create(space, name, *rows):
    """A partitioned table of (day in January 2026, n)."""
    values = ", ".join(f"(DATE(2026, 1, {day}), {n})" for day, n in rows)
    space.query(f"CREATE TABLE `~.{name}` (day DATE, n INT64) PARTITION BY day; INSERT INTO `~.{name}` VALUES {values}")


def adopt(space):
    project = space.project
    adoption = project.adopt(project.flow("orders"), f"{space.dataset}.old")
    return [each.day.day for each in adoption.days if each.is_copied]


def run(space, **options):
    [result] = space.project.run(**options)
    assert result.errors == []
    return result


def records(space):
    return space.query("""
        SELECT partition_date, built_from, row_count, built_at, recorded_at, revision, is_stale
        FROM `~.bqtools_state_orders` WHERE EXTRACT(DAY FROM partition_date) IN (2, 3) ORDER BY 1
    """)


@pytest.mark.slow
def test_a_date_that_the_source_lacks_or_that_a_rebuild_would_halve_is_held(space):
    old = [(day, 100 + n) for day in (1, 2, 3) for n in range(3)]
    create(space, "old", *old)
    space.at("10 09:00")
    source = [(1, 1), (1, 2), (2, 1), (4, 1)]
    create(space, "raw", *source)
    space.deploy(COPY, orders={"source": "~.raw"})
    assert adopt(space) == [1, 2, 3]

    for mode in ("incremental", "full"):
        assert [day.day for day in run(space, execution_mode=mode).held_dates] == [2, 3]
        assert space.rows() == [(1, 1), (1, 2), *old[3:], (4, 1)]
    assert "  2026-01     #??#\n" in space.cli("status --check", exit_code=1).stdout

    run(space, decision="rebuild")
    assert space.rows() == source


@pytest.mark.slow
def test_a_stray_old_row_in_the_source_does_not_make_it_seem_to_have_the_history(space):
    create(space, "raw", (3, 3), (4, 4))
    space.query("INSERT INTO `~.raw` VALUES ('2025-12-28', 0)")
    space.at("10 09:00")
    create(space, "old", (1, 101), (2, 102), (3, 103))
    space.deploy(COPY, orders={"source": "~.raw"})
    adopt(space)

    run(space)
    assert space.rows() == [(1, 101), (2, 102), (3, 103), (4, 4)]
    run(space, execution_mode="full")
    assert space.rows() == [(1, 101), (2, 102), (3, 3), (4, 4), (28, 0)]


def built_then_offered_an_old_table(space):
    """The flow has built day 2 with a row, and day 3 with none."""
    create(space, "raw", (2, 2), (3, 0), (4, 4))
    space.deploy({"copy": COPY["copy"] + " AND n > 0"}, orders={"source": "~.raw"})
    run(space)
    space.at("10 09:00")
    create(space, "old", (1, 101), (2, 102), (3, 103))


@pytest.mark.slow
def test_the_records_of_dates_that_a_run_built_stay_as_they_are(space):
    built_then_offered_an_old_table(space)
    before = records(space)

    assert adopt(space) == [1]
    assert len(before) == 2
    assert records(space) == before


@pytest.mark.slow
def test_a_state_of_format_1_is_migrated_and_nothing_is_rebuilt(space):
    built_then_offered_an_old_table(space)
    space.query(FORMAT_1)
    assert space.project.status()[0].history.last_run.status == "ok"

    assert adopt(space) == [1]
    assert space.query("SELECT MAX(format_version) FROM `~.bqtools_state_orders`") == [(3,)]
    result = run(space)
    assert (result.dates, [day.day for day in result.held_dates]) == ([], [1])
    assert space.rows() == [(1, 101), (2, 2), (4, 4)]
