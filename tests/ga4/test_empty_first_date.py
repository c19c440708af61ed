"""A flow that looks ahead builds dates before its first shard. They have no rows, and nothing takes that amiss."""

import pytest
from google.cloud.bigquery import LoadJobConfig

from tests.ga4.export import SCHEMA, event


@pytest.mark.slow
def test_they_are_neither_shown_nor_sent_nor_held(space):
    for day in (1, 2, 3):
        table = f"{space.dataset}.events_2026010{day}"
        rows = [event(f"2026-01-0{day} 12:00", session=day)]
        space.client.load_table_from_json(rows, table, job_config=LoadJobConfig(schema=SCHEMA)).result()
    space.deploy(
        events={"source": "~.events_", "transform": None, "ga4_events": {}, "outputs": [{"url": "out/"}]},
        sessions={"source": "~.events", "transform": None, "ga4_sessions": {}},
    )

    results = space.json("run")
    assert results[0]["dates"][0] == "2025-12-31"
    assert [result["findings"] for result in results] == [[], [], []]
    calendar = {f"2026-01-0{day}": "current" for day in (1, 2, 3)}
    assert [status["calendar"] for status in space.json("status --check")] == [calendar] * 3
    assert "2026-01-01 to 2026-01-03\n" in space.cli("deliver --dry-run").stdout

    space.query("DROP TABLE `~.events_20260101`")
    events, *others = space.json("run")
    assert (events["dates"], events["held_dates"]) == ([], ["2026-01-01", "2026-01-02"])
    assert [finding["code"] for finding in events["findings"]] == ["first_loss", "held"]
    assert [result["status"] for result in others] == ["idle", "idle"]
