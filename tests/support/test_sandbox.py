import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_a_run_on_a_named_project_skips_engine_tests_and_leaves_no_dataset(engine):
    """The embedded engine stands in for the project."""
    jobs = []
    engine.observers.append(observer := lambda seen: jobs.append(seen.project))
    try:
        done = subprocess.run(
            [
                *(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--bigquery-project", "stand-in"),
                *("-m", ""),
                "tests/sql_templates/library/partitions/test_public_routines.py::test_each_routine_does_its_job",
                "tests/local/test_billing.py::test_scale_multiplies_the_chosen_tables",
            ],
            cwd=Path(__file__).parents[2],
            env=os.environ | {"BIGQUERY_EMULATOR_HOST": engine.endpoint},
            capture_output=True,
            text=True,
        )
    finally:
        engine.observers.remove(observer)

    assert "1 passed, 1 skipped" in done.stdout
    assert set(jobs) == {"stand-in"}
    assert list(engine.client("stand-in").list_datasets()) == []
