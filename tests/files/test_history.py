"""What was built from files that have left the bucket stays, whatever becomes of the tables that they landed in."""

import json

import pytest

PARSE = """
SELECT file_date AS day, CAST(JSON_VALUE(data, '$.n') AS INT64) AS n FROM {{ source }}
WHERE {{ bqtools.in_range('file_date') }}
"""
RAW, FILES = "`~.bqtools_raw_orders`", "`~.bqtools_files_orders`"
BUILT = [(1, 10), (1, 11), (2, 20), (2, 21), (3, 30), (3, 31)]
HARM = {
    "truncate raw": f"TRUNCATE TABLE {RAW}",
    "truncate both": f"TRUNCATE TABLE {RAW}; TRUNCATE TABLE {FILES}",
    "trim raw": f"DELETE FROM {RAW} WHERE file_date < '2026-01-03'",
    "trim both": ";".join(f"DELETE FROM {table} WHERE file_date < '2026-01-03'" for table in (RAW, FILES)),
    "drop raw": f"DROP TABLE {RAW}",
    "drop both": f"DROP TABLE {RAW}; DROP TABLE {FILES}",
}


def put(space, name, *numbers):
    (space.folder / "in" / f"2026-01-{name}.jsonl").write_text("".join(json.dumps({"n": n}) + "\n" for n in numbers))


def empty_bucket(space):
    for file in (space.folder / "in").iterdir():
        file.unlink()


def run(space):
    """The days that each code of the run names."""
    [result] = space.project.run()
    assert result.errors == []
    return {finding.code: [day.day for day in finding.dates] for finding in result.findings}


@pytest.fixture
def space(space):
    (space.folder / "in").mkdir()
    for day in (1, 2, 3):
        put(space, f"0{day}", 10 * day, 10 * day + 1)
    space.deploy({"parse": PARSE}, orders={"source": None, "files": {"url": "in"}, "transform": "parse.sql"})
    run(space)
    space.at("11 08:00")
    return space


@pytest.mark.parametrize(
    "harm", [pytest.param(harm, marks=[] if harm == "drop both" else pytest.mark.slow) for harm in HARM]
)
@pytest.mark.slow
def test_a_late_file_does_not_replace_what_the_raw_table_has_lost(space, harm):
    empty_bucket(space)
    space.query(HARM[harm])
    put(space, "02-late", 22, 23)

    assert 2 in run(space)["in_doubt"]
    assert space.rows() == BUILT


@pytest.mark.slow
@pytest.mark.parametrize("harm", HARM)
def test_a_loss_is_reported_and_a_file_that_comes_after_it_waits_for_a_decision(space, harm):
    empty_bucket(space)
    space.query(HARM[harm])
    found = run(space)
    assert found.get("first_loss" if harm.startswith("trim") else "in_doubt", [])[:2] == [1, 2]
    assert space.rows() == BUILT

    space.cli("run --keep-history")
    space.at("12 08:00")
    put(space, "02-late", 22, 23)
    assert run(space)["in_doubt"] == [2]
    assert space.rows() == BUILT

    space.cli("run --rebuild")
    assert space.rows() == [(1, 10), (1, 11), (2, 22), (2, 23), (3, 30), (3, 31)]
    space.cli("status --check")


@pytest.mark.slow
def test_a_file_that_is_replaced_by_a_smaller_or_an_empty_one_is_followed(space):
    put(space, "01")
    put(space, "03", 32)

    assert run(space) == {}
    assert space.rows() == [(2, 20), (2, 21), (3, 32)]


@pytest.mark.slow
@pytest.mark.parametrize("harm", [f"DROP TABLE {RAW}", f"DROP TABLE {FILES}", f"TRUNCATE TABLE {FILES}"])
def test_files_that_are_still_in_the_bucket_make_up_for_one_lost_table(space, harm):
    space.query(harm)
    put(space, "02-late", 22)

    assert run(space) == {}
    assert space.rows() == sorted([*BUILT, (2, 22)])


@pytest.mark.slow
def test_a_view_that_does_not_know_when_files_landed_is_replaced(space):
    space.query(f"""
        CREATE OR REPLACE VIEW `~.bqtools_state_bqtools_raw_orders` OPTIONS (labels = [('bqtools_format', '1')]) AS
        SELECT file_date AS partition_date, SUM(events) AS row_count FROM {FILES}
        WHERE file_date IS NOT NULL GROUP BY file_date;
        {HARM["trim raw"]}
    """)
    put(space, "02-late", 22, 23)

    assert run(space)["in_doubt"] == [2]
