"""A mistake in a test is an error with its place, and never a pass."""

import pytest

from bqtools import ConfigError, Project
from bqtools.testing import run_tests

SQL = """
    SELECT day, id, geo.city FROM {{ source }}
    WHERE day BETWEEN start_date AND end_date AND status IS NULL AND id NOT IN (SELECT id FROM raw.blocked)
"""
SOUND = """\
flow: f
given:
  raw.blocked: []
  source:
    - day: 2026-01-01
      id: 1
      geo: {city: Oulu}
expect:
  - {id: 1}
"""


def test_each_mistake_is_named_with_its_line(folder):
    mistakes = [
        ("flow: f", "flow: ff", 1, "Did you mean `f`?"),
        ("expect:", "expects:", 8, "Did you mean `expect`?"),
        ("  - {id: 1}", "", 8, "expects nothing"),
        ("{id: 1}", "{}", 9, "nothing would be compared"),
        ("{id: 1}", "{idd: 1}", 9, "Did you mean `id`?"),
        ("{id: 1}", "{id:1}", 9, "has no `id:1`"),
        ("{id: 1}", "{day: 31.1.2026}", 9, "`day` is DATE, which '31.1.2026' is not"),
        ("raw.blocked: []", "raw.bloked: []", 3, "Did you mean `raw.blocked`?"),
        ("raw.blocked: []", "raw.blocked:", 3, "write [] for an empty table"),
        ("raw.blocked: []", "raw.t: []", 4, "are one table"),
        ("  raw.blocked: []\n", "", 1, "add `raw.blocked`"),
        ("raw.blocked: []", "raw.blocked: {types: {id: INTEGR}}", 3, "not a type"),
        ("raw.blocked: []", "raw.blocked: {types: {idd: INT64}, rows: [{id: 1,5}]}", 3, "holds a comma"),
        ("raw.blocked: []", "raw.blocked: {types: {idd: INT64}}", 3, "Did you mean `id`?"),
        ("source:", "sorce:", 4, "Did you mean `source`?"),
        ("      id: 1", "      id: 1\n      stauts: paid", 7, "Did you mean `status`?"),
        ("      id: 1", "      id: 1\n      id: 2", 7, "given twice"),
        ("      id: 1", "      id: 1\n      ID: 2", 7, "given twice"),
        ("{city: Oulu}", "{citty: Oulu}", 7, "Did you mean `city`?"),
        ("day: 2026-01-01", "day: 2026-02-30", 5, "write a date"),
        ("day: 2026-01-01", "status: null", 5, "no `day`, so no range of dates holds it"),
        ("flow: f", "flow: f\nvariables: {rat: 1}", 2, "no variable `rat`"),
        ("flow: f", "flow: f\nfailing_assertions: [none]", 2, "no assertion `none`"),
        ("flow: f", "flow: f\nstart_date: 2026-01-02\nend_date: 2026-01-01", 3, "before start_date"),
        ("  source:", "\tsource:", 4, "not valid YAML"),
        (SOUND, "# to do", 1, "holds no test"),
    ]
    folder.flow(SQL)
    for number, (right, wrong, _, _) in enumerate(mistakes):
        folder.write(f"tests/{number:02}.yml", SOUND.replace(right, wrong))

    *results, sound = folder.run(SOUND)

    assert sound.passed
    for number, (result, (_, _, line, words)) in enumerate(zip(results, mistakes, strict=True)):
        assert result.status == "invalid", result
        assert result.errors[0].startswith(f"tests/{number:02}.yml:{line}: "), result.errors
        assert words in result.errors[0]


def test_a_column_that_is_not_read_is_fine_if_it_cannot_be_meant_for_another(folder):
    folder.flow(SQL)
    folder.passes(SOUND.replace("id: 1\n", "id: 1\n      status:\n      colour: red\n"))
    folder.flow("SELECT * FROM {{ source }} WHERE day BETWEEN start_date AND end_date AND status IS NULL")
    folder.passes("{flow: f, given: {source: [{day: 2026-01-01, colour: red}]}, expect: [{colour: red}]}")
    typo = "{flow: f, given: {source: [{day: 2026-01-01, statu: x}]}, expect: [{day: 2026-01-01}]}"
    assert "Did you mean `status`?" in folder.refuses(typo)


def test_what_lives_only_in_bigquery_is_named(folder):
    test = "flow: f\ngiven: {source: [{day: 2026-01-01, n: 2}]}\nexpect: [{n: 4}]\n"
    folder.flow("SELECT day, udfs.twice(n) AS n FROM {{ source }} WHERE day BETWEEN start_date AND end_date")
    with_it, without = folder.run(f"{test}functions: {{udfs.twice: (x INT64) AS (2 * x)}}\n---\n{test}")
    assert with_it.passed
    assert "udfs.twice, which lives only in BigQuery" in without.errors[0]

    folder.flows("flows: {f: {source: raw.t, transform: udfs.f, destination: marts.f}}")
    assert "udfs.f, which lives only in BigQuery" in folder.refuses(test)


def test_having_no_test_to_run_is_no_success(folder):
    folder.flow(SQL)
    with pytest.raises(ConfigError, match="There is no test in"):
        run_tests(Project.load(folder.path))
