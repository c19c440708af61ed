"""The public routines that write partitions, alone and beside a flow."""

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.sql import literal
from tests.support.flows import Flow, day, reasons


def call(flow, verb, first, last, column="day", options=None):
    names = {
        "create": ("create_table_from_date_bounded_table_function", [flow.transform]),
        "replace": ("replace_date_partitions_from_date_bounded_table_function", [column, flow.transform]),
        "insert": ("insert_date_partitions_from_date_bounded_table_function", [flow.transform]),
        "delete": ("delete_date_partitions", [column]),
    }
    name, middle = names[verb]
    arguments = [flow.destination, *middle, day(first), day(last), *([options] if verb == "create" else [])]
    flow.bq.query(f"CALL `{flow.bq.library}.{name}`({', '.join(map(literal, arguments))})")


@pytest.mark.slow
def test_each_routine_does_its_job(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]}).define()
    call(flow, "create", 1, 2, options={"clustering_column_list": ["n"], "description": "made"})
    assert flow.rows() == {1: [1], 2: [2]}
    assert (flow.table().clustering_fields, flow.table().description) == (["n"], "made")

    call(flow, "insert", 2, 3)
    assert flow.rows() == {1: [1], 2: [2, 2], 3: [3]}
    flow.put({1: []})
    call(flow, "replace", 1, 2)
    assert flow.rows() == {2: [2], 3: [3]}
    call(flow, "delete", 3, 9)
    assert flow.rows() == {2: [2]}

    flow.define("SELECT day, CAST(n AS STRING) AS n FROM source")
    call(flow, "create", 3, 3)
    assert flow.rows() == {3: ["3"]}
    assert flow.own_tables() == ["bqtools_state_out", "out"]


def test_bad_calls_change_nothing(bq):
    flow = Flow(bq).put({1: [1], 2: [2]}).define()
    with pytest.raises(BadRequest, match="does not exist"):
        call(flow, "insert", 1, 1)
    call(flow, "create", 1, 2)
    with pytest.raises(BadRequest, match="the earlier one first"):
        call(flow, "delete", 2, 1)
    with pytest.raises(BadRequest, match="is partitioned on day"):
        call(flow, "delete", 1, 2, column="day IS NOT NULL OR day")

    flow.define("SELECT DATE '2030-01-01' AS day, n FROM source")
    for verb in ("replace", "insert", "create"):
        with pytest.raises(BadRequest, match="row whose day is 2030-01-01"):
            call(flow, verb, 1, 2)
    assert flow.rows() == {1: [1], 2: [2]}
    assert flow.own_tables() == ["bqtools_state_out", "out"]


@pytest.mark.slow
def test_the_next_run_repairs_what_they_did_to_a_flow(bq):
    contents = {1: [1], 2: [2], 3: [3], 4: [4]}
    flow = Flow(bq).put(contents)
    flow.run()

    call(flow, "insert", 1, 1)
    call(flow, "delete", 2, 2)
    flow.define("SELECT day, -n AS n FROM source")
    call(flow, "replace", 3, 3)
    assert reasons(flow.define().run()) == {1: "stale", 2: "stale", 3: "stale"}
    assert flow.rows() == contents

    flow.define("SELECT day, -n AS n FROM source")
    call(flow, "create", 2, 3)
    flow.define().run()
    assert flow.rows() == contents


@pytest.mark.slow
def test_they_do_not_replace_history_unless_it_is_deleted_first(bq):
    flow = Flow(bq).put({1: [1], 2: [2], 3: [3]})
    flow.run()
    flow.drop(1)
    for verb in ("replace", "create"):
        with pytest.raises(BadRequest, match=r"history that its source has lost: 2024-01-01.*delete_date_partitions"):
            call(flow, verb, 1, 2)
    call(flow, "create", 3, 3)
    assert flow.rows() == {1: [1], 3: [3]}
    assert flow.run("full")["held_dates"] == [day(1)]

    call(flow, "delete", 1, 1)
    call(flow, "replace", 1, 2)
    assert (flow.run()["findings"], flow.rows()) == ([], {2: [2], 3: [3]})


@pytest.mark.slow
def test_history_that_they_add_where_the_source_has_none_is_kept(bq):
    flow = Flow(bq).put({2: [2], 4: [4]})
    flow.run()
    flow.define("SELECT day, 7 AS n FROM UNNEST(GENERATE_DATE_ARRAY(start_date, end_date)) AS day")
    call(flow, "replace", 1, 3)
    assert flow.define().run()["held_dates"] == [day(1), day(3)]
    assert flow.rows() == {1: [7], 2: [2], 3: [7], 4: [4]}


def test_deleting_the_oldest_held_dates_leaves_the_history_downstream(bq):
    upstream = Flow(bq, name="upstream").put({1: [1], 2: [2]})
    upstream.run()
    flow = Flow(bq, upstream=upstream)
    flow.run()
    call(upstream.drop(1), "delete", 1, 1)
    assert (upstream.run()["warnings"], upstream.rows()) == ([], {2: [2]})
    assert (flow.run()["held_dates"], flow.rows()) == ([day(1)], {1: [1], 2: [2]})
