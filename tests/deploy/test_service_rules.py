"""Projects over materialized views, collated tables, and tables that require a partition filter."""

import pytest
from google.cloud.bigquery import LoadJobConfig

from tests.deploy.kinds import DAILY, SOURCE, dated
from tests.ga4.export import SCHEMA, event

pytestmark = pytest.mark.slow
REQUIRE = "ALTER TABLE `~.{}` SET OPTIONS (require_partition_filter = TRUE)"


def test_a_materialized_view_is_read_as_the_view_that_it_is_in_a_transaction(space):
    view = "CREATE OR REPLACE MATERIALIZED VIEW `~.sums` AS SELECT day, {} AS n FROM `~.src` GROUP BY day"
    space.query(SOURCE)
    space.query(view.format("SUM(n)"))
    space.deploy({"daily": DAILY}, orders=dated("daily", "~.sums"))
    space.cli("run")
    space.query("INSERT `~.src` VALUES ('2026-01-02', 5, 'late')")
    assert space.json("run")[0]["dates"] == ["2026-01-02"]

    space.query(view.format("MAX(n)"))
    assert space.json("run")[0]["findings"] == []
    assert space.rows() == [(1, 1), (2, 5), (3, 3)]


def test_every_command_reads_tables_that_were_made_to_require_a_filter(space):
    space.query(SOURCE)
    sql = {
        "stamped": "SELECT TIMESTAMP(day) AS seen_at, n FROM {{ source }} WHERE day BETWEEN start_date AND end_date",
        "whole": "SELECT DATE(seen_at) AS day, n FROM {{ ref('stamped') }} WHERE seen_at > '2020-01-01'",
    }

    def flow(name, partitioning, **keys):
        layout = {"partition_expression": partitioning}
        return dated(name, keys.pop("source"), assertions=[{"unique": "n"}], destination_table_options=layout, **keys)

    stamped, whole = flow("stamped", "DATE(seen_at)", source="~.src"), flow("whole", "day", source=None, kind="table")
    space.deploy(sql, stamped=stamped, whole=whole)
    space.cli("run")
    for name in ("src", "stamped", "whole"):
        space.query(REQUIRE.format(name))
    space.query("INSERT `~.src` VALUES ('2026-01-02', 5, 'late')")

    for command in ("deploy", "run", "verify", "status --check", "doctor"):
        space.cli(command)
    assert space.query("SELECT n FROM `~.whole` WHERE day > '2020-01-01' ORDER BY n") == [(1,), (2,), (3,), (5,)]


def test_ga4_keeps_ids_apart_in_a_dataset_and_a_lookup_that_ignore_case(space):
    rows = [event("2026-01-03 12:00", user=user) for user in ("Ann", "ANN")]
    shard = f"{space.dataset}.events_20260103"
    space.client.load_table_from_json(rows, shard, job_config=LoadJobConfig(schema=SCHEMA)).result()
    space.query("ALTER SCHEMA `~` SET DEFAULT COLLATE 'und:ci'")
    space.query(
        "CREATE TABLE `~.tiers` AS SELECT 'Ann' AS user_pseudo_id, 'gold' AS tier UNION ALL SELECT 'ANN', 'tin'"
    )
    model = {
        "daily_quality": False,
        "included_export_types": {"intraday": False},
        "enrichments": [{"name": "tiers", "source": "~.tiers", "join_key": "user_pseudo_id", "columns": ["tier"]}],
    }
    space.deploy(
        events={"source": "~.events_", "transform": None, "ga4_events": model},
        sessions={"source": "~.events", "transform": None, "ga4_sessions": {}},
    )
    space.cli("run")
    assert space.query("SELECT user_pseudo_id, tier FROM `~.events` ORDER BY 1") == [("ANN", "tin"), ("Ann", "gold")]
    assert space.query("SELECT user_pseudo_id FROM `~.sessions` ORDER BY 1") == [("ANN",), ("Ann",)]


def test_unique_keeps_ids_apart_in_a_column_that_ignores_case(space):
    space.query("CREATE TABLE `~.ids` (id STRING COLLATE 'und:ci')")
    flow = {"kind": "table", "source": None, "assertions": [{"unique": "id"}]}
    space.deploy({"copy": "SELECT id FROM UNNEST(['aB', 'Ab', 'x', 'x']) AS id"}, ids=flow)
    assert "unique_id returned 1 row" in space.cli("run", exit_code=1).stderr


@pytest.mark.parametrize("kind", ["incremental", "table"])
def test_a_table_that_a_swap_has_set_aside_is_not_taken_for_a_new_one(space, kind):
    space.query(SOURCE)
    flow = {"kind": "table", "source": None} if kind == "table" else {"source": "~.src"}
    sql = "SELECT day, n FROM `~.src`" if kind == "table" else DAILY
    space.deploy({"orders": sql}, orders=flow | {"transform": "orders.sql"})
    space.cli("run")
    space.query("ALTER TABLE `~.orders` RENAME TO bqtools_old_orders")
    assert "`bqtools run orders`" in space.cli("deploy", exit_code=1).stderr

    space.cli("run orders")
    assert space.project.plan().changes == []
    assert space.rows() == [(1, 1), (2, 2), (3, 3)]
