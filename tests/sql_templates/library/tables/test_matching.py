"""A transform's columns and fields find their place in a table by name."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.schemas import Tables

NESTED = "STRUCT(1 AS a, 2 AS b, [STRUCT(3 AS c, [STRUCT(4 AS d, 5 AS e)] AS deep)] AS list) AS s"


@pytest.fixture
def tables(bq):
    return Tables(bq)


def test_fields_are_matched_by_name_through_arrays(tables):
    elements = "STRUCT([STRUCT(9 AS E), STRUCT(7), STRUCT(8)] AS deep, 6 AS c), (ARRAY<STRUCT<E INT64>>[], 0)"
    tables.create({1: NESTED}).define({2: f"STRUCT([{elements}] AS list, 20 AS b) AS s", 3: "NULL"}).insert()
    deep = [{"d": None, "e": e} for e in (9, 7, 8)]
    rows = tables.read(tables.old)
    assert rows[2] == {"s": {"a": None, "b": 20, "list": [{"c": 6, "deep": deep}, {"c": 0, "deep": []}]}}
    assert rows[3] == {"s": None}


def test_fail_refuses_a_missing_field_but_not_another_order(tables):
    tables.create({1: "STRUCT(1 AS a, 2 AS b) AS s"}).define({2: "STRUCT(1 AS a) AS s"})
    with pytest.raises(BadRequest, match=r"lacks the field s\.b"):
        tables.insert(policy="fail")
    tables.define({2: "STRUCT(20 AS b, 10 AS a) AS s"}).insert(policy="fail")
    assert tables.read(tables.old)[2] == {"s": {"a": 10, "b": 20}}


@pytest.mark.parametrize("policy", ["extend", "ignore"])
def test_a_new_field_or_another_type_needs_a_full_run(tables, policy):
    tables.create({1: "[STRUCT(1 AS a, 2 AS b)] AS s"}).define({2: "[STRUCT('x' AS a, [2] AS b, 3 AS c)] AS s"})
    message = r"gives s\[\]\.a as STRING.*gives s\[\]\.b as ARRAY<INT64>.*has the new field s\[\]\.c.*mode full"
    with pytest.raises(BadRequest, match=message):
        tables.insert(policy=policy)


def test_names_stay_text(tables):
    tables.create({1: "STRUCT(1 AS `it's 5%s`, 2 AS `a<b>`, 3 AS `from`) AS `x NOT NULL`"})
    tables.define({2: "STRUCT(30 AS `from`, 10 AS `it's 5%s`) AS `x NOT NULL`, 4 AS `100% d'or`"}).insert()
    assert tables.read(tables.old)[2] == {"x NOT NULL": {"it's 5%s": 10, "a<b>": None, "from": 30}, "100% d'or": 4}


def test_a_full_run_stays_in_place_if_a_swap_would_keep_all_that_the_transform_lacks(tables):
    tables.create({1: "1 AS gone, [STRUCT(1 AS old, 2 AS a)] AS s", 2: "1, [STRUCT(NULL, 2)]", 3: "NULL, []"})
    tables.define({4: "[STRUCT(5 AS a)] AS s"})
    assert tables.needs_swap(1)
    assert not tables.needs_swap(2, 3)
    tables.insert(is_full=True, dates=[4])
    assert tables.read(tables.old)[4] == {"gone": None, "s": [{"old": None, "a": 5}]}


def test_a_full_run_swaps_to_reorder_fields_or_to_drop_a_required_column(tables):
    tables.create({1: "STRUCT(1 AS a, 2 AS b) AS s"})
    assert tables.define({2: "STRUCT(1 AS b, 2 AS a) AS s"}).needs_swap(2)
    tables.create({1: "1 AS n, 2 AS m"}, "(day DATE, n INT64 NOT NULL, m INT64) PARTITION BY day")
    assert tables.define({2: "2 AS m"}).needs_swap(2)


@pytest.mark.parametrize(
    ("is_full", "columns", "jobs"),
    [
        (False, "1 AS n, 2 AS m", 2),
        (True, "1 AS n, 2 AS m", 2),
        (False, "2 AS M, 1 AS n", 3),
        (True, "2 AS m, 1 AS n", 3),
    ],
)
def test_an_unchanged_schema_takes_few_jobs(tables, engine, is_full, columns, jobs):
    tables.create({1: "1 AS n, 2 AS m"}).define({2: columns})
    job = tables.bq.job(tables.prepare_sql(is_full))
    assert len(list(tables.bq.client.list_jobs(parent_job=job))) == jobs
