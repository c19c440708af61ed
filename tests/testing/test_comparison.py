"""What counts as the same rows, and what a difference says."""

from datetime import date

from bqtools.testing import Change

COPY = "SELECT * FROM {{ source }} WHERE day BETWEEN start_date AND end_date"
DAY = date(2026, 1, 1)


def test_rows_are_a_multiset_on_the_named_columns(folder):
    folder.flow(COPY)
    given = "given: {source: [{day: 2026-01-01, n: 1, s: a}, {day: 2026-01-01, n: 1, s: b}, {day: 2026-01-02, n: 2}]}"
    expectations = [
        "{n: 2}, {n: 1}, {N: 1}",
        "{n: 2}, {n: 1}",
        "{n: 2}, {n: 2}, {n: 1}",
        "{n: 1, s: a}, {n: 1}, {n: 2}",
    ]

    reordered, too_few, other_counts, left_out = folder.run(
        "---\n".join(f"flow: f\n{given}\nexpect: [{rows}]\n" for rows in expectations)
    )

    assert (reordered.status, reordered.rows) == ("passed", 3)
    assert (too_few.status, too_few.difference.unexpected) == ("failed", [{"n": 1}])
    assert (other_counts.difference.missing, other_counts.difference.unexpected) == ([{"n": 2}], [{"n": 1}])
    assert left_out.difference.changed == [Change({"n": 1, "s": None}, {"n": 1, "s": "b"}, ["s"])]


def test_near_rows_are_paired_by_their_first_columns(folder):
    folder.flow(COPY)
    result = folder.one("""
        flow: f
        given:
          source: [{day: 2026-01-01, id: 1, n: 10}, {day: 2026-01-01, id: 2, n: 20}, {day: 2026-01-03, id: 3, n: 3}]
        expect: [{day: 2026-01-01, id: 1, n: 20}, {day: 2026-01-01, id: 2, n: 7.5}, {day: 2026-01-02, id: 4, n: 4}]
    """)
    pairs = [(each.expected["n"], each.actual["n"], each.columns) for each in result.difference.changed]
    assert pairs == [(20, 10, ["n"]), (7.5, 20, ["n"])]
    assert [row["id"] for row in (*result.difference.missing, *result.difference.unexpected)] == [4, 3]


def test_floats_are_close_and_numerics_exact(folder):
    folder.flow("SELECT day, SUM(x) AS x FROM {{ source }} WHERE day BETWEEN start_date AND end_date GROUP BY day")
    rows = "rows: [{day: 2026-01-01, x: 1000000000.1}, {day: 2026-01-01, x: 0.2}]"
    tests = [("FLOAT64", "0.3"), ("FLOAT64", "9.3"), ("NUMERIC", "0.30"), ("NUMERIC", "0.300000001")]
    results = folder.run(
        "".join(
            f"- {{flow: f, given: {{source: {{types: {{x: {kind}}}, {rows}}}}}, expect: [{{x: 100000000{end}}}]}}\n"
            for kind, end in tests
        )
    )
    assert [result.status for result in results] == ["passed", "failed", "passed", "failed"]


def test_structs_compare_on_named_fields_and_arrays_in_order(folder):
    folder.flow(COPY)
    given = "given: {source: [{day: 2026-01-01, tags: [a, b], items: [{id: 1, price: {net: 2, tax: 1}}]}]}"
    expectations = [
        "items: [{price: {net: 2}}], tags: [a, b]",
        "items: [{price: {net: 3}}]",
        "tags: [b, a]",
        "items: []",
    ]
    results = folder.run("".join(f"- {{flow: f, {given}, expect: [{{{row}}}]}}\n" for row in expectations))
    assert [result.status for result in results] == ["passed", "failed", "failed", "failed"]
