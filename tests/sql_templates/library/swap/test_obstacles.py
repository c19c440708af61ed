"""What the service puts in the way of a swap: a required partition filter, fine-grained DML and its own resources."""

import pytest
from google.api_core.exceptions import BadRequest

from tests.support.flows import Flow, statements

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "partitioning", ["RANGE_BUCKET(n, GENERATE_ARRAY(0, 9, 3))", "_PARTITIONDATE", "TIMESTAMP_TRUNC(seen_at, HOUR)"]
)
def test_any_partitioning_is_probed_for_policies_counted_and_copied(bq, partitioning):
    flow = Flow(bq).put({2: [2]})
    bq.query(f"""CREATE TABLE `{flow.destination}` (day DATE, n INT64, seen_at TIMESTAMP)
        PARTITION BY {partitioning} OPTIONS (require_partition_filter = TRUE);
        INSERT INTO `{flow.destination}` (day, n, seen_at)
        VALUES ('2024-01-01', 4, '2024-01-01 05:00:00'), ('2024-01-01', NULL, NULL)""")
    flow.run("full")
    assert flow.rows() == {1: [None, 4], 2: [2]}
    assert flow.table().require_partition_filter


def test_fine_grained_dml_refuses_a_swap_before_any_date_is_built(bq, engine):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    option = f"ALTER TABLE `{flow.destination}` SET OPTIONS (enable_fine_grained_mutations = {{}})"
    bq.query(option.format("TRUE"))
    with statements(engine) as seen, pytest.raises(BadRequest, match="enable_fine_grained_mutations = FALSE"):
        flow.run("full", {"clustering_column_list": ["n"]})
    assert not [step for step in seen if step.text.startswith("INSERT") and "bqtools_new_" in step.text]

    bq.query(option.format("FALSE"))
    flow.run("full", {"clustering_column_list": ["n"]})
    assert (flow.table().clustering_fields, flow.rows()) == (["n"], {1: [1]})


def test_a_swap_halves_a_batch_that_exceeds_resources(bq):
    flow = Flow(bq, sharded=False).put({number: [number] for number in range(1, 6)})
    flow.run()
    flow.define("SELECT day, IF(end_date > start_date + 1, ERROR('Resources exceeded'), 1.5 * n) AS n FROM source")
    assert flow.run("full")["status"] == "ok"
    assert flow.rows() == {number: [1.5 * number] for number in range(1, 6)}
