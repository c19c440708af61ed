import gzip
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime

import pytest
from google.api_core.exceptions import GoogleAPICallError

from bqtools.errors import BqtoolsError, ConfigError
from bqtools.files import ingest as ingest_module
from bqtools.files import staging
from bqtools.files.facts import file_facts
from bqtools.files.ingest import ingest
from bqtools.files.source import Files
from bqtools.library.own_tables import files_table, raw_table
from bqtools.sql import ResourceId


def lines(*numbers):
    return "".join(json.dumps({"n": number}) + "\n" for number in numbers)


class Flow:
    """A flow over a local folder."""

    def __init__(self, bq, root):
        self.bq, self.root, self.files = bq, root, Files(url="./")
        self.destination = ResourceId.parse(bq.id("events"))

    def write(self, name, text, modified=None):
        (self.root / name).write_text(text)
        if modified:
            os.utime(self.root / name, (modified.timestamp(),) * 2)

    def ingest(self, **options):
        return ingest(self.bq.client, self.files, self.destination, self.root, **options)

    def rows(self):
        return self.bq.query(f"SELECT * FROM `{raw_table(self.destination)}` ORDER BY object_name, position")

    def numbers(self):
        return [json.loads(row["data"])["n"] for row in self.rows()]

    def facts(self):
        return file_facts(self.bq.client, self.destination)

    def staging_tables(self):
        return [table for table in self.bq.client.list_tables(self.bq.dataset) if "staging" in table.table_id]


@pytest.fixture
def flow(bq, tmp_path):
    return Flow(bq, tmp_path)


def test_files_in_s3_land_once_and_only_changed_ones_are_downloaded(flow, bucket):
    flow.files = Files(url=f"s3://{bucket.name}/daily/", endpoint=bucket.endpoint)
    bucket.put("daily/2025-01-01/", b"")
    bucket.put("daily/2025-01-01/a'.json", lines(1, 2))
    bucket.put("daily/2025-01-01/b.json.gz", gzip.compress(lines(3).encode()))
    assert flow.ingest(dry_run=True).summary() == "would land 2 of 2 files"
    assert flow.facts() is None and bucket.take_downloads() == []

    assert flow.ingest().summary() == "landed 2 of 2 files, 3 events"
    assert flow.rows()[1] == {
        "file_date": date(2025, 1, 1),
        "store": f"s3://{bucket.name}",
        "object_name": "daily/2025-01-01/a'.json",
        "position": 2,
        "data": '{"n":2}',
    }
    assert len(bucket.take_downloads()) == 2

    idle = flow.ingest()
    assert (idle.landed, idle.load_jobs, bucket.take_downloads()) == (0, 0, [])

    bucket.put("daily/2025-01-01/a'.json", lines(4, 5))
    bucket.client.delete_object(Bucket=bucket.name, Key="daily/2025-01-01/b.json.gz")
    flow.ingest()
    assert bucket.take_downloads() == ["daily/2025-01-01/a'.json"]
    assert flow.numbers() == [4, 5, 3]
    assert flow.facts().summary() == "2 files landed, 3 events, newest 2025-01-01"
    assert flow.staging_tables() == []


def test_a_changed_file_replaces_its_rows_on_whatever_date(flow):
    flow.write("a.json", lines(1, 2), datetime(2025, 1, 1, tzinfo=UTC))
    flow.write("b.json", lines(3))
    flow.ingest()
    flow.write("a.json", lines(4), datetime(2025, 1, 5, tzinfo=UTC))
    flow.write("b.json", "")
    flow.ingest()
    assert [(row["file_date"], row["data"]) for row in flow.rows()] == [(date(2025, 1, 5), '{"n":4}')]


def test_replay_and_a_new_events_field_land_files_again(flow):
    for name in ("a_20250101.json", "b_20250101.json", "b_20250102.json"):
        flow.write(name, '{"events": [{}, {}]}')
    flow.ingest()
    due = {"2025-01-01": 2, "20250102": 1, date(2025, 1, 2): 1, "b_": 2, "./a": 1}
    assert {replay: flow.ingest(replay=replay, dry_run=True).due for replay in due} == due
    with pytest.raises(ConfigError, match=r"No file matches .* as in a_20250101\.json"):
        flow.ingest(replay="2025-01-03")
    assert flow.ingest(replay="b_").landed == 2
    assert len(flow.rows()) == 3
    flow.files = Files(url="./", events_field="events")
    flow.ingest()
    assert [row["data"] for row in flow.rows()] == ['{"events":{}}'] * 6


def test_a_broken_file_lands_nothing_and_is_tried_again(flow):
    flow.write("a.json", lines(1))
    flow.ingest()
    flow.write("a.json", lines(2) + "{oops")
    flow.write("b.json", lines(3))
    flow.write("c.json", "<html>")
    for landed in (1, 0):
        report = flow.ingest()
        assert report.landed == landed
        assert str(report.broken[0]).startswith("a.json: line 2, column 2: invalid JSON")
        assert flow.facts().broken == report.broken and len(report.broken) == 2
    assert flow.numbers() == [1, 3]

    flow.write("a.json", lines(2))
    (flow.root / "c.json").unlink()
    assert flow.ingest().broken == flow.facts().broken == []
    assert flow.numbers() == [2, 3]


def test_batches_and_parts_lose_and_repeat_nothing(flow, monkeypatch):
    for name, value in {"ROW_GROUP_BYTES": 1000, "PART_BYTES": 1000, "BATCH_FILES": 2}.items():
        monkeypatch.setattr(staging, name, value)
    flow.write("a.json", lines(*range(15)))
    flow.write("b.json", lines(*range(100, 160)) + "broken")
    flow.write("c.json", lines(*range(15, 40)))
    flow.write("d.json", lines(40))
    report = flow.ingest()
    assert (report.landed, report.events, len(report.broken)) == (3, 41, 1)
    assert report.load_jobs > 2
    assert flow.numbers() == list(range(41))


def test_many_small_files_take_one_load_job(flow):
    for number in range(300):
        flow.write(f"{number:03}.json", lines(number))
    assert flow.ingest().load_jobs == 1
    assert flow.numbers() == list(range(300))


def test_a_command_that_dies_before_the_commit_changes_nothing(flow, engine):
    flow.write("a.json", lines(1))
    flow.ingest()
    flow.write("a.json", lines(2, 3))

    def die(statement):
        if statement.text.startswith("COMMIT"):
            raise RuntimeError("killed")

    engine.observers.append(die)
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(GoogleAPICallError, match="killed"):
            patch.setattr(flow.bq.client, "delete_table", lambda *args, **options: None)
            flow.ingest()
    finally:
        engine.observers.remove(die)
    assert flow.numbers() == [1]
    assert [table.expires is not None for table in flow.staging_tables()] == [True]
    assert flow.ingest().landed == 1
    assert flow.numbers() == [2, 3]


def test_two_commands_at_once_land_a_file_once(flow, monkeypatch):
    flow.ingest()
    flow.write("a.json", lines(1, 2))
    both_have_read, land = threading.Barrier(2), ingest_module.land

    def land_together(*args):
        both_have_read.wait(timeout=60)
        return land(*args)

    monkeypatch.setattr(ingest_module, "land", land_together)
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda _: flow.ingest(), range(2)))
    assert sorted(report.landed for report in reports) == [0, 1]
    assert flow.numbers() == [1, 2]


def test_a_slow_command_does_not_undo_a_newer_version(flow, monkeypatch):
    flow.write("a.json", lines(1))
    land = ingest_module.land

    def land_late(*args):
        monkeypatch.setattr(ingest_module, "land", land)
        flow.write("a.json", lines(2, 3))
        flow.ingest()
        return land(*args)

    monkeypatch.setattr(ingest_module, "land", land_late)
    assert flow.ingest().landed == 0
    assert flow.numbers() == [2, 3]


@pytest.mark.parametrize("table", [raw_table, files_table])
def test_a_dropped_table_is_made_good(flow, table):
    flow.write("a.json", lines(1, 2))
    flow.ingest()
    flow.bq.client.delete_table(str(table(flow.destination)))
    assert [flow.ingest().landed, flow.ingest().landed] == [1, 0]
    assert flow.numbers() == [1, 2]


def test_the_tables_shed_default_expiry_and_another_format_is_refused(flow):
    client = flow.bq.client
    dataset = client.get_dataset(flow.bq.dataset)
    dataset.default_table_expiration_ms = dataset.default_partition_expiration_ms = 86_400_000
    client.update_dataset(dataset, ["default_table_expiration_ms", "default_partition_expiration_ms"])
    flow.ingest()
    raw, files = (client.get_table(str(table(flow.destination))) for table in (raw_table, files_table))
    assert (raw.expires, raw.time_partitioning.expiration_ms, files.expires.year) == (None, None, 9999)

    files.labels = {"bqtools_format": "2"}
    client.update_table(files, ["labels"])
    with pytest.raises(BqtoolsError, match="Upgrade bqtools"):
        flow.ingest()


@pytest.mark.slow
def test_names_that_differ_only_in_case_stay_apart_under_a_default_collation(flow, bucket):
    flow.bq.query(f"ALTER SCHEMA `{flow.bq.dataset}` SET DEFAULT COLLATE 'und:ci'")
    flow.files = Files(url=f"s3://{bucket.name}/", endpoint=bucket.endpoint)
    bucket.put("2025-01-01/Shop.jsonl", lines(1).encode())
    flow.ingest()
    bucket.put("2025-01-01/shop.jsonl", lines(2).encode())
    flow.ingest()
    assert flow.numbers() == [1, 2]
