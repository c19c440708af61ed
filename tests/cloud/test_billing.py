"""A project without billing: BigQuery's sandbox, which refuses DML."""

import pytest
from local_bigquery.errors import STATUSES, BigQueryError

from bqtools import Project
from tests.support.workspace import PROJECT

FIX = "gcloud billing projects link"


@pytest.fixture
def end_billing(observe, monkeypatch):
    def refuse_dml(statement):
        if statement.kind == "dml":
            message = "Billing has not been enabled for this project. DML queries are not allowed in the free tier."
            raise BigQueryError("billingNotEnabled", message)

    monkeypatch.setitem(STATUSES, "billingNotEnabled", (403, "PERMISSION_DENIED"))
    return lambda: observe(refuse_dml)


@pytest.mark.parametrize("has_library_dataset", [False, True])
def test_a_deploy_is_refused_before_it_writes(space, end_billing, has_library_dataset):
    space.shard(1, 1)
    space.write(orders={})
    if has_library_dataset:
        space.query("CREATE SCHEMA `~_eu` OPTIONS (location = 'EU', default_table_expiration_days = 60)")
    end_billing()
    plan = Project.load(space.folder, dataset_prefix=f"{space.name}_").plan()
    [problem] = plan.problems
    assert FIX in problem


@pytest.mark.slow
def test_run_and_doctor_say_so_once(space, end_billing):
    space.shard(1, 1)
    space.deploy({"one": "SELECT 1 AS n"}, orders={}, whole={"kind": "table", "source": None, "transform": "one.sql"})
    end_billing()
    assert [[FIX in error for error in each["errors"]] for each in space.json("run", exit_code=1)] == [[True], [True]]
    told = [(each["subject"], each["check"]) for each in space.json("doctor", exit_code=1) if FIX in each["message"]]
    assert told == [(PROJECT, "billing")]
