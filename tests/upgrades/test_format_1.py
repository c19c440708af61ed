"""Format 1 kept no row counts. What happens to a source just before the first run after an upgrade is still judged."""

import secrets

import pytest

from bqtools import Project
from tests.support.flows import Flow, found, reasons
from tests.support.sandbox import Sandbox
from tests.upgrades.releases import Release

pytestmark = pytest.mark.slow
TOTALS = "SELECT day, COUNT(*) AS n FROM source GROUP BY day"
WEEK = {number: list(range(12)) for number in range(1, 8)}


def test_late_rows_and_trimming_around_the_upgrade_destroy_nothing(emulator, tmp_path, monkeypatch):
    monkeypatch.setattr(emulator, "observers", [emulator.meter])  # No type check: half of the SQL is the release's.
    project = f"format-{secrets.token_hex(4)}"
    Release("0.1.0", tmp_path)("deploy", "--project", project, "--region", "us")

    def built(sharded, expired=()):
        flow = Flow(Sandbox(emulator.client(project), lambda: f"{project}.us"), sharded).put(WEEK).define(TOTALS)
        flow.run()
        return flow.drop(*expired) if expired else flow

    shards, partitions, trimmed = built(True, (1, 2, 4)), built(False, (1, 2)), built(False)
    adopted = Flow(Sandbox(emulator.client(project), lambda: f"{project}.us"), False).put(WEEK).define(TOTALS)
    adopted.bq.query(f"""CREATE TABLE `{adopted.destination}` PARTITION BY day AS
        SELECT day, 12 AS n FROM UNNEST(GENERATE_DATE_ARRAY('2023-12-30', '2024-01-07')) AS day""")
    adopted.run()
    Project.from_dict({"project": project, "regions": ["us"]}).deploy()

    results = [
        shards.put({2: [0], 4: [0], 6: list(range(13))}).run(),
        partitions.put({1: [0], 2: [0]}).run(),
        trimmed.put({1: list(range(9))}).run(),
        adopted.put({-1: [0]}).run(),
    ]
    assert [found(result)["in_doubt"] for result in results] == [[2, 4], [1, 2], [1], [-1]]
    assert [reasons(result) for result in results] == [{6: "changed"}, {}, {}, {}]
    for flow in (shards, partitions, trimmed, adopted):
        flow.run("full")
        assert min(flow.rows().values()) == [12]
