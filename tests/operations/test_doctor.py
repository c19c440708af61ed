import socket

import pytest
from google.api_core.exceptions import Forbidden

from bqtools import Project
from tests.support.workspace import PROJECT, SELECT

RUNNER = f"runner@{PROJECT}.iam.gserviceaccount.com"


def found(space, arguments="", exit_code=1):
    """What is not ok, by subject and check."""
    results = {}
    for finding in space.json(f"doctor {arguments}", exit_code=exit_code):
        if finding["level"] != "ok":
            text = f"{finding['level']}: {finding['message']}".replace(space.dataset, "~")
            results.setdefault((finding["subject"], finding["check"]), []).append(text)
    return {key: "\n".join(texts) for key, texts in results.items()}


@pytest.mark.slow
def test_a_sound_project_passes_and_an_edit_or_a_stray_table_is_noticed(space):
    space.shard(1, 1)
    space.shard(2, 2)
    space.query("CREATE TABLE `~.known` AS SELECT 1 AS k; CREATE VIEW `~.known_view` AS SELECT k FROM `~.known`")
    sql = {name: f"{SELECT} AND n IN (SELECT k FROM `~.{name}`)" for name in ("known", "known_view")}
    flows = {
        "orders": {"transform": "known.sql", "schedule": {"when": "every 1 hours", "service_account": RUNNER}},
        "viewed": {"transform": "known_view.sql"},
    }
    space.deploy(sql, **flows)
    text = space.cli("doctor").stdout
    assert "orders\n  ok       locations, sources, expiry, row access, pruning, next run\n" in text
    assert text.endswith("0 errors, 0 warnings\n")

    space.write(sql | {"known": SELECT}, **flows)
    space.query("""
        CREATE VIEW `~.raw_latest` AS SELECT 1 AS n;
        CREATE TABLE `~.raw_all` (d DATE) PARTITION BY d;
        CREATE TABLE `~.raw_20260101_backup` (n INT64)
    """)
    findings = found(space, "orders")
    assert "error: ~.raw_latest is a view" in findings["orders", "sources"]
    assert "error: ~.raw_all is partitioned" in findings["orders", "sources"]
    assert "warning: ~.raw_20260101_backup is no shard" in findings["orders", "sources"]
    assert "warning: What is live differs" in findings[PROJECT, "deployment"]


@pytest.mark.slow
def test_transforms_that_do_not_prune(space):
    space.shard(1, 1)
    space.shard(2, 2)
    space.query("CREATE VIEW `~.known` AS SELECT 1 AS k")
    sql = {
        "unfiltered": "SELECT DATE '2026-01-01' + n AS day, n FROM {{ source }} WHERE DATE '2026-01-01' + n "
        "BETWEEN start_date AND end_date AND n IN (SELECT k FROM `~.known`)",
        "open_ended": "SELECT start_date AS day, n FROM {{ source }} "
        "WHERE _TABLE_SUFFIX <= FORMAT_DATE('%Y%m%d', end_date)",
        "second_read": SELECT + " AND n < (SELECT MAX(n) FROM {{ source }})",
    }
    # A deploy refuses them, unless it is told that the whole source is meant.
    whole = {"lookups": ["~.raw_"], "batch_days": 1}
    space.deploy(sql, **{name: {"transform": f"{name}.sql", "execution_options": whole} for name in sql})
    space.write(sql, **{name: {"transform": f"{name}.sql"} for name in sql})
    findings = found(space)
    assert set(findings) == {
        (PROJECT, "deployment"),
        *((name, check) for name in sql for check in ("sources", "pruning")),
    }
    assert "it reads all history of ~.raw_" in findings["open_ended", "sources"]
    assert "does not prune by date: it reads 16 B" in findings["unfiltered", "pruning"]


@pytest.mark.slow
def test_expiry_and_row_access_policies(space, monkeypatch):
    space.query("CREATE TABLE `~.source` PARTITION BY day AS SELECT DATE '2026-01-01' AS day, 1 AS n")
    space.query(
        "ALTER SCHEMA `~` SET OPTIONS (default_partition_expiration_days = 60, default_table_expiration_days = 9)"
    )
    sql = {"read": "SELECT * FROM {{ source }} WHERE {{ bqtools.in_range('day') }}"}
    flow = {"source": "~.source", "transform": "read.sql"}
    space.query("CREATE TABLE `~.orders` (day DATE, n INT64) PARTITION BY day")
    space.deploy(sql, orders=flow, meant=flow | {"destination_table_options": {"partition_expiration_days": 60}})
    space.query("""
        ALTER TABLE `~.orders` SET OPTIONS (expiration_timestamp = TIMESTAMP '2026-03-01');
        CREATE ROW ACCESS POLICY few ON `~.source` GRANT TO ('allAuthenticatedUsers') FILTER USING (n > 1);
        CREATE ROW ACCESS POLICY few ON `~.orders` GRANT TO ('allAuthenticatedUsers') FILTER USING (n > 1);
        CREATE ROW ACCESS POLICY everything ON `~.meant` GRANT TO ('allAuthenticatedUsers') FILTER USING (TRUE)
    """)
    findings = found(space)
    assert (
        "error: BigQuery deletes the partitions of ~.orders when their date is 60 days" in findings["orders", "expiry"]
    )
    assert "error: BigQuery deletes ~.orders on 2026-03-01" in findings["orders", "expiry"]
    assert ("meant", "expiry") not in findings
    assert "error: ~.source has row access policies, which hide rows" in findings["orders", "row access"]
    assert "error: ~.orders has row access policies, which block its writes" in findings["orders", "row access"]
    assert "warning: ~.meant has row access policies" in findings["meant", "row access"]

    def forbidden(*_):
        raise Forbidden("Permission bigquery.rowAccessPolicies.list denied")

    monkeypatch.setattr("bqtools.operations.doctor.flows.row_filters", forbidden)
    assert "warning: ~.source has row access policies" in found(space, "meant", exit_code=0)["meant", "row access"]


def test_wrong_locations_missing_sources_and_schedules_before_a_deploy(space):
    space.create_dataset(f"{space.dataset}_us", "US")
    space.query("CREATE TABLE `~.flat` (n INT64)")
    space.write(far={"source": "~_us.raw_", "schedule": "every 1 hours"}, plain={"source": "~.flat"})
    findings = found(space)
    assert "~_us is in US, but the flow runs in EU" in findings["far", "locations"]
    assert "No table is named ~_us.raw_YYYYMMDD" in findings["far", "sources"]
    assert "~.flat is not partitioned by time" in findings["plain", "sources"]
    assert "run `bqtools deploy`" in findings["plain", "next run"]
    assert "No scheduled query runs far" in findings[PROJECT, "schedules"]


@pytest.mark.parametrize(("version", "message"), [("0.0.9", "older than this"), ("99.0.0", "upgrade bqtools")])
def test_a_library_of_another_version(space, version, message):
    space.create_dataset(f"{space.dataset}_eu", "EU")
    space.query(
        f"CREATE FUNCTION `~_eu.parse_resource_id`() AS (1) OPTIONS (description = 'bqtools library {version}')"
    )
    project = Project.from_dict({"project": PROJECT, "regions": ["eu"], "dataset_prefix": f"{space.name}_"})
    [library] = [finding for finding in project.doctor() if finding.check == "library in eu"]
    assert library.level == "error"
    assert message in library.message


def test_an_unreachable_server_is_the_only_finding(space, monkeypatch):
    space.write(orders={})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", f"127.0.0.1:{deaf.getsockname()[1]}")
        [finding] = space.json("doctor", exit_code=1)
    assert finding["check"] == "credentials"
    assert "Nothing answers at BIGQUERY_EMULATOR_HOST" in finding["message"]
