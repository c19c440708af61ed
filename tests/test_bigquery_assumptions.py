"""What bqtools assumes of BigQuery where Google's documentation is silent: the probes of `bqtools doctor --live`.

Only `pytest --bigquery-project P` settles these. On the embedded engine they show that it makes the same assumptions.
"""

import pytest

from bqtools import Project
from bqtools.operations.probes import PROBES, scratch, wildcards
from bqtools.operations.probes.jobs import CAP
from tests.support.sandbox import DATASET_PREFIX

pytestmark = [pytest.mark.billed, pytest.mark.slow]


@pytest.fixture(scope="module")
def project(request, real_project, open_sandbox):
    with pytest.MonkeyPatch.context() as patch:
        # The type check knows a statement again only under this prefix.
        patch.setattr(scratch, "PREFIX", DATASET_PREFIX)
        if not real_project:
            patch.setenv("BIGQUERY_EMULATOR_HOST", request.getfixturevalue("engine").endpoint)
        if not real_project and not request.config.getoption("long"):
            patch.setattr(wildcards, "MANY", 20)
        region = request.config.getoption("bigquery_location").lower()
        yield Project.from_dict({"project": real_project or "test-project", "regions": [region]})


@pytest.fixture(scope="module")
def report(project):
    [report] = project.doctor_live()
    return report


@pytest.mark.parametrize("name", PROBES)
def test_it_holds(report, name):
    [result] = [result for result in report.results if result.name == name]

    assert result.status == "ok", f"{result.assumption} {result.detail} {result.meaning}"


def test_trying_them_all_costs_under_a_cent_and_leaves_nothing(project, report):
    assert 0 < report.bytes_billed < 0.85 * CAP, "leave room for what BigQuery bills and the model does not"
    assert project.price(CAP) < 0.0085, "leave room for the statements that are under way"
    assert report.errors == []
    assert report.dataset not in [f"{each.project}.{each.dataset_id}" for each in project.client().list_datasets()]
