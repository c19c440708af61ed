import secrets

import pytest
from google.cloud import bigquery


class Runner:
    """Runs SQL with an empty default dataset, which `{d}` in the SQL also stands for."""

    def __init__(self, client):
        self.client = client
        self.dataset = f"{client.project}.d{secrets.token_hex(6)}"
        client.create_dataset(self.dataset)

    def job(self, sql, **config):
        config = bigquery.QueryJobConfig(default_dataset=self.dataset, **config)
        return self.client.query(sql.replace("{d}", self.dataset), config, retry=None, job_retry=None)

    def __call__(self, sql):
        config = bigquery.QueryJobConfig(default_dataset=self.dataset)
        rows = self.client.query_and_wait(
            sql.replace("{d}", self.dataset), job_config=config, retry=None, job_retry=None
        )
        return [tuple(row.values()) for row in rows]


@pytest.fixture
def run(engine):
    """The engine alone, with no other checker in the way: these tests also send it invalid SQL."""
    observers = list(engine.observers)
    engine.observers[:] = []
    runner = Runner(engine.client("engine-tests"))
    yield runner
    engine.observers[:] = observers
    engine.set_clock(None)
    runner.client.delete_dataset(runner.dataset, delete_contents=True)
