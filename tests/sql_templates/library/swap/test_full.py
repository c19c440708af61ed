"""A full run: in place where it can be, by a swap where it must be."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, days

AS_TEXT = "SELECT day, CAST(n AS STRING) AS n FROM source"


@pytest.fixture
def flow(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    flow.run(table={"clustering_column_list": ["n"], "description": "kept", "labels": {"a": "b"}})
    return flow


def test_the_same_layout_is_rebuilt_in_place_with_the_new_options(flow):
    created = flow.table().created
    flow.run("full", table={"description": "new", "column_descriptions": {"n": "a number", "day": "a day"}})
    table = flow.table()
    assert (table.created, table.description, table.clustering_fields) == (created, "new", ["n"])
    assert [field.description for field in table.schema] == ["a day", "a number"]


@pytest.mark.slow
def test_a_new_schema_is_swapped_in_and_keeps_layout_and_options(flow):
    result = flow.define(AS_TEXT).run("full", batch_days=1)
    assert (result["dates"], result["rows_written"], flow.rows()) == (days(1, 2), 2, {1: ["1"], 2: ["2"]})
    table = flow.table()
    assert (table.clustering_fields, table.description, table.labels) == (["n"], "kept", {"a": "b"})
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]
    assert flow.run()["status"] == "idle"


@pytest.mark.slow
def test_held_dates_cross_a_swap_and_the_flow_goes_on(flow):
    flow.drop(1)
    flow.define("SELECT day, -n AS m FROM source").run("full", table={"clustering_column_list": []})
    assert (flow.rows(), flow.table().clustering_fields) == ({1: [1], 2: [None]}, None)

    created = flow.table().created
    assert flow.put({3: [3]}).run()["dates"] == days(3)
    assert flow.run("full")["held_dates"] == days(1)
    assert (flow.rows(), flow.table().created) == ({1: [1], 2: [None], 3: [None]}, created)


@pytest.mark.slow
def test_a_swap_refuses_to_drop_row_access_policies(flow, engine):
    flow.bq.query(f"""CREATE ROW ACCESS POLICY everyone ON `{flow.destination}`
        GRANT TO ('allAuthenticatedUsers') FILTER USING (TRUE)""")
    with pytest.raises(BadRequest, match="seems to have row access policies"):
        flow.define(AS_TEXT).run("full")
    assert flow.define().run("full")["status"] == "ok"


def test_a_swap_refuses_to_drop_policy_tags(flow, engine):
    table = flow.table()
    tags = {"policyTags": {"names": ["projects/p/locations/us/taxonomies/1/policyTags/2"]}}
    table.schema = [table.schema[0].to_api_repr(), table.schema[1].to_api_repr() | tags]
    flow.bq.client.update_table(table, ["schema"])
    with pytest.raises(BadRequest, match="would drop the policy tags or data policies on n"):
        flow.define(AS_TEXT).run("full")
    assert flow.rows() == {1: [1], 2: [2]}


@pytest.mark.slow
def test_the_old_table_comes_back_if_the_new_one_fails_an_assertion(flow):
    check = flow.assertion("CAST(n AS STRING) = '-2'")
    with pytest.raises(BadRequest, match=r"(?s)the old one stays.*1 row for 2024-01-02"):
        flow.define("SELECT day, CAST(-n AS STRING) AS n FROM source").run("full", assertions=[check])
    assert flow.rows() == {1: [1], 2: [2]}
    assert flow.own_tables() == ["bqtools_runs", "bqtools_state_out", "out"]
    assert flow.define().run()["status"] == "idle"


@pytest.mark.slow
def test_an_unpartitioned_table_is_replaced_only_if_its_rows_can_be_dated(bq):
    flow = Flow(bq).put({2: [2]})
    bq.query(f"CREATE TABLE `{flow.destination}` AS SELECT DATE '2024-01-01' AS other, 1 AS n")
    with pytest.raises(BadRequest, match="would drop rows of unknown date"):
        flow.run("full")
    flow.run("full", allow_history_loss=True)
    assert flow.rows() == {2: [2]}
