"""Finding what SQL names, and writing a function out in place of its call."""

import pytest

from bqtools.deploy.inlining import Body
from bqtools.deploy.live_objects import references


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a, FROM `my-p.d.t`",
        "SELECT 1 FROM`my-p.d.t`",
        "SELECT t.a FROM my-p.d.t AS t -- FROM d.other",
        "SELECT 'FROM d.other' FROM (d.t JOIN u ON TRUE)",
        "FROM u,\n`my-p`.`d`.t",
        "SELECT * FROM (SELECT SAFE.LOG(a) FROM (FROM `d.t`))",
        "SELECT * FROM f(TABLE d.t)",
    ],
)
def test_a_table_is_found_however_it_is_written(sql):
    assert [str(each.id) for each in references(sql, "my-p")] == ["my-p.d.t"]


def test_arguments_take_the_place_of_parameters(bq):
    call = "f([1, 2][OFFSET(1)] + 1 /* ) */, word => CONCAT('a,', ')')) AS rest"
    sql, end = Body("SELECT N * 2 AS n, word, 'word' AS text", ("n", "word")).called_at(call, 1)
    assert (list(bq.query(sql)[0].values()), call[end:]) == ([6, "a,)", "word"], " AS rest")
