import pytest
from google.cloud.bigquery import PolicyTagList, SchemaField, Table

from tests.support.workspace import SELECT

NESTED = """
SELECT
  {{ bqtools.shard_date() }} AS day, n,
  STRUCT('new' AS medium, 'new' AS source, STRUCT(0 AS a, 0 AS b) AS deep, 'new' AS added) AS traffic,
  [STRUCT('new' AS id, [STRUCT('new' AS key, 'new' AS value)] AS params)] AS items,
  'new' AS renamed
FROM {{ source }} WHERE {{ bqtools.shard_filter() }}
"""


def old_table(space, *days, layout="PARTITION BY day"):
    """One row a day, whose n is 100 more than the day."""
    space.query(f"CREATE TABLE `~.old` (n INT64, day DATE, data_is_final BOOL) {layout}")
    add(space, *days)


def add(space, *days, is_final=True):
    rows = ", ".join(f"({100 + day}, '2026-01-{day:02}', {is_final})" for day in days)
    space.query(f"INSERT INTO `~.old` (n, day, data_is_final) VALUES {rows}")


@pytest.mark.slow
def test_columns_and_fields_are_matched_by_name_at_every_depth(space):
    space.shard(2, 2)
    space.deploy({"copy": NESTED}, orders={})
    space.at("10 09:00")
    space.query("""
        CREATE TABLE `~.old` PARTITION BY Day OPTIONS (require_partition_filter = TRUE) AS
        SELECT
          'it\\'s' AS former, '7' AS N, DATE '2026-01-01' AS Day,
          STRUCT(STRUCT(2 AS b, 1 AS a) AS deep, 'google' AS Source, 'cpc' AS medium, 'x' AS gone) AS traffic,
          [
            STRUCT([STRUCT('v1' AS value, 'k1' AS key), STRUCT('v2' AS value, 'k2' AS key)] AS params, 9 AS id),
            STRUCT(ARRAY<STRUCT<value STRING, key STRING>>[] AS params, 3 AS id)
          ] AS items
        UNION ALL SELECT NULL, NULL, DATE '2026-01-02', NULL, []
    """)
    command = ("adopt orders --from ~.old --column", "renamed=UPPER(former)")

    asked = space.cli(*command, input="n\n", exit_code=1)
    assert "reads about" in asked.stdout
    assert "NULL, as the old table lacks them: traffic.added\n" in asked.stdout
    assert "not copied, as the destination lacks them: traffic.gone, former\n" in asked.stdout
    assert space.rows() == []

    assert "Copied 2 dates, 2 rows" in space.cli(*command, input="y\n").stdout
    traffic = {"medium": "cpc", "source": "google", "deep": {"a": 1, "b": 2}, "added": None}
    params = [{"key": "k1", "value": "v1"}, {"key": "k2", "value": "v2"}]
    assert space.query("SELECT n, traffic, items, renamed FROM `~.orders` ORDER BY day") == [
        (7, traffic, [{"id": "9", "params": params}, {"id": "3", "params": []}], "IT'S"),
        (None, None, [], None),
    ]


@pytest.mark.slow
def test_history_stays_and_only_outdated_unfinished_and_missing_dates_are_built(space):
    for day in (3, 4, 6, 7, 8, 9):
        space.shard(day, day)
    space.at("10 09:00")
    old_table(space, 1, 3, 4, 5, 6)
    add(space, 8, is_final=False)
    space.at("10 10:00")
    space.shard(6, 66)
    space.deploy(orders={})

    report = space.json(f"adopt orders --yes --from {space.name}.old")
    assert [(day["old_rows"], day["new_rows"], day["is_copied"]) for day in report["days"]] == [(1, 1, True)] * 6
    assert report["next_run"]["dates"] == [f"2026-01-0{day}" for day in (6, 7, 8, 9)]
    assert "  2026-01     h.aa?++++\n" in space.cli("status").stdout

    space.cli("run")
    built = [(1, 101), (3, 103), (4, 104), (5, 105), (6, 66), (7, 7), (8, 8), (9, 9)]
    assert space.rows() == built

    again = space.cli("adopt orders --yes --from ~.old").stdout
    assert "Copied 0 dates" in again
    assert space.rows() == built

    space.cli("run --mode full")
    assert space.rows() == [(1, 101), (3, 3), (4, 4), (5, 105), (6, 66), (7, 7), (8, 8), (9, 9)]


@pytest.mark.slow
def test_what_the_flow_has_built_is_kept_and_its_gaps_are_filled(space):
    space.shard(2, 2, 2)
    space.shard(4, 0)
    space.deploy({"copy": f"{SELECT} AND n > 0"}, orders={})
    space.cli("run")
    old_table(space, 1, 2, 3, 4)

    text = space.cli("adopt orders --yes --from ~.old").stdout
    assert "2026-01-02 has 2 rows, and 1 in the old table" in text
    assert "2026-01-04 has 0 rows, and 1 in the old table" in text
    assert "The next run builds 0 dates" in text
    assert space.rows() == [(1, 101), (2, 2), (2, 2), (3, 103)]


@pytest.mark.slow
def test_without_partition_times_every_date_with_a_source_is_rebuilt_but_none_before_the_first(space):
    for day in (1, 3):
        space.shard(day, day)
    space.deploy(orders={})
    space.at("10 09:00")
    old_table(space, 1, 2, 3, layout="")

    assert "will be rebuilt" in space.cli("adopt orders -y --from ~.old --start-date 2026-01-02").stdout
    space.cli("run")
    assert space.rows() == [(2, 102), (3, 3)]


@pytest.mark.slow
def test_what_would_lose_change_or_expose_rows_is_refused(space):
    space.shard(1, 1)
    space.deploy(orders={"destination_table_options": {"partition_expiration_days": 30}})
    space.query("""
        CREATE TABLE `~.rounded` AS SELECT DATE '2026-01-01' AS day, 1.5 AS n;
        CREATE TABLE `~.words` AS SELECT DATE '2026-01-01' AS day, 'one' AS n;
        CREATE TABLE `~.undated` AS SELECT DATE '2026-01-01' AS day, 1 AS n UNION ALL SELECT NULL, 2;
        CREATE TABLE `~.dateless` AS SELECT 1 AS n;
        CREATE TABLE `~.expired` AS SELECT DATE '2025-01-01' AS day, 1 AS n;
        CREATE TABLE `~.guarded` AS SELECT DATE '2026-01-01' AS day, 1 AS n;
        CREATE ROW ACCESS POLICY few ON `~.guarded` GRANT TO ('allAuthenticatedUsers') FILTER USING (n > 1)
    """)
    schema = [SchemaField("day", "DATE"), SchemaField("n", "INT64", policy_tags=PolicyTagList(["a/tag"]))]
    space.client.create_table(Table(f"{space.dataset}.tagged", schema))
    for arguments, exit_code, message in [
        ("~.rounded", 1, "n is FLOAT64, but INT64 in the destination"),
        ("~.words", 1, "Nothing was copied"),
        ("~.undated", 1, "Some rows have no date"),
        ("~.dateless", 2, "has no column day"),
        ("~.expired", 1, "would delete 2025-01-01 at once"),
        ("~.guarded", 1, "row access policies"),
        ("~.tagged", 1, "policy tags"),
        ("~.absent", 1, "does not exist"),
        ("~.orders", 2, "the flow's own destination"),
        ("~.raw_", 2, "a set of shards"),
        ("~.rounded --column m=1", 2, "has no column `m`"),
        ("~.rounded --column n=nothing", 1, "nothing"),
    ]:
        assert message in space.cli(f"adopt orders -y --from {arguments}", exit_code=exit_code).stderr, arguments
    assert space.rows() == []
    assert space.json("run --dry-run")[0]["dates"] == ["2026-01-01"]
