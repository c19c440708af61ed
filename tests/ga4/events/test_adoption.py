"""`bqtools adopt` on the table that ga4-export-fixer 0.9.0 itself made."""

import json

import pytest
from google.cloud.bigquery import LoadJobConfig

from tests.ga4.export import SCHEMA
from tests.support.workspace import Workspace

ADDED = {"event_id", "event_user_id", "ga_session_id", "is_repeated_purchase", "event_original_occurrence_timestamp"}


@pytest.mark.slow
def test_its_history_is_kept_and_only_the_streaming_day_is_rebuilt(engine, shared, tmp_path, monkeypatch, bq):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    space, folder = Workspace(engine, tmp_path), shared / "ga4" / "reference"

    def load(path, name, added=None, **config):
        rows = [json.loads(line) | (added or {}) for line in path.read_text().splitlines()]
        space.client.load_table_from_json(rows, f"{space.dataset}.{name}", job_config=LoadJobConfig(**config)).result()

    space.at("10 08:00")
    for name in ("events_20260309", "events_intraday_20260310"):  # The two oldest shards have expired.
        load(folder / "input" / f"{name}.ndjson", name, schema=SCHEMA)
    space.deploy(events={"source": "~.events_", "transform": None, "ga4_events": {}})
    engine.set_clock(None)
    ours = space.client.get_table(f"{space.dataset}.events")
    load(
        folder / "output_default.ndjson",
        "enhanced",
        {"row_inserted_timestamp": "2026-03-20 00:00:00"},
        schema=[field for field in ours.schema if field.name not in ADDED],
        time_partitioning=ours.time_partitioning,
    )

    report = space.json("adopt events --yes --from ~.enhanced")
    assert [entry["date"] for entry in report["next_run"]["reasons"]] == ["2026-03-10"]
    columns = "event_date, event_timestamp, session_id, user_id, page, items, ecommerce"
    copied, original = (space.query(f"SELECT {columns} FROM `~.{name}` ORDER BY 2") for name in ("events", "enhanced"))
    assert copied == original
    assert space.query("SELECT COUNT(DISTINCT event_id) FROM `~.events`") == [(60,)]
    space.client.delete_dataset(space.dataset, delete_contents=True)
