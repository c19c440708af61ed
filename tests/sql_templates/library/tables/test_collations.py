"""Datasets with a default collation, and tables that have collations of their own."""

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.sql import literal
from tests.support.flows import Flow, days
from tests.support.lookups import NAMES, NamingFlow

pytestmark = pytest.mark.slow


@pytest.fixture
def ci(bq):
    bq.query(f"ALTER SCHEMA `{bq.dataset}` SET DEFAULT COLLATE 'und:ci'")
    return bq


def collated(bq):
    view = f"`{bq.dataset}`.INFORMATION_SCHEMA.COLUMN_FIELD_PATHS"
    rows = bq.query(f"SELECT table_name, field_path FROM {view} WHERE collation_name = 'und:ci'")
    return {f"{row['table_name']}.{row['field_path']}" for row in rows}


def test_our_tables_and_a_new_destination_ignore_the_default_and_a_change_of_case_is_a_change(ci):
    flow = NamingFlow(ci).watch(key="n")
    flow.run(table={"clustering_column_list": ["name"]})
    ci.query(f"UPDATE `{flow.lookup}` SET name = 'THREE' WHERE n = 3")
    assert flow.run()["dates"] == days(2)
    assert flow.names() == NAMES | {3: "THREE"}

    select = f"SELECT day, n, name, {{}} AS more FROM source LEFT JOIN `{flow.lookup}` USING (n)"
    flow.define(select.format("'text'")).run(on_schema_change="extend")
    assert collated(ci) == {"names.name", "names.comment"}
    flow.define(select.format("['text']")).run("full")
    ci.query(f"CALL `{ci.library}.export_changed_dates`('{flow.destination}', 'gs://b/{ci.dataset}', 'jsonl')")
    assert collated(ci) == {"names.name", "names.comment"}


def test_a_table_that_the_user_made_is_filled_verified_and_swapped_with_its_collations(ci):
    flow = Flow(ci).put({1: [1], 2: [2]})
    ci.query(f"""CREATE TABLE `{flow.destination}` (
        day DATE, n INT64, flag STRING, code STRING COLLATE '', tags ARRAY<STRING>, home STRUCT<city STRING>
    ) PARTITION BY day CLUSTER BY code""")
    select = "SELECT day, n, {} AS flag, 'x' AS code, ['Tag'] AS tags, STRUCT('Oulu' AS city{}) AS home{} FROM source"
    flow.define(select.format("'TRUE'", "", "")).run()
    verify = f"CALL `{ci.library}.verify_flow`('{flow.source}', '{flow.transform}', '{flow.destination}', NULL, NULL)"
    ci.query(f"UPDATE `{flow.destination}` SET tags = ['TAG'] WHERE day = '2024-01-02'")
    assert [each["verdict"] == "equal" for each in ci.query(verify)[0]["dates"]] == [True, False]

    flow.drop(1)
    with pytest.raises(BadRequest, match="Changing flag from STRING to BOOL would lose or alter"):
        flow.define(select.format("TRUE", "", "")).run("full")
    flow.define(select.format("'TRUE'", ", 'FI' AS country", ", 'a' AS shop"))
    with pytest.raises(BadRequest, match="cannot be clustered on flag, which has a collation"):
        flow.run("full", {"clustering_column_list": ["flag"]})

    flow.run("full", {"clustering_column_list": ["code", "shop"]})
    assert flow.rows() == {1: [1], 2: [2]}
    assert collated(ci) == {"out.flag", "out.tags", "out.home.city", "out.home.country"}


def test_a_collated_key_finds_its_dates(ci):
    flow = Flow(ci).put({1: [1], 2: [2]})
    ci.query(f"""CREATE TABLE `{ci.id("tiers")}` AS SELECT 'k1' AS id, 1 AS tier UNION ALL SELECT 'k2', 1;
        CREATE TABLE `{flow.destination}` (day DATE, id STRING, n INT64) PARTITION BY day""")
    flow.define(f"""SELECT day, s.id, tier AS n FROM (SELECT day, CONCAT('k', CAST(n AS STRING)) AS id FROM source) AS s
        LEFT JOIN `{ci.id("tiers")}` AS t ON s.id = COLLATE(t.id, '')""")
    flow.carry({"lookups": [{"table": ci.id("tiers"), "key": "id"}]})
    flow.run()
    ci.query(f"UPDATE `{ci.id('tiers')}` SET tier = 7 WHERE COLLATE(id, '') = 'k2'")
    assert (flow.run()["dates"], flow.rows()) == (days(2), {1: [1], 2: [7]})


def test_a_state_table_that_took_the_default_can_be_surveyed(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    flow.run()
    for column in ("revision", "source_options"):
        bq.query(f"""ALTER TABLE `{flow.state}` DROP COLUMN {column};
            ALTER TABLE `{flow.state}` ADD COLUMN {column} STRING COLLATE 'und:ci'""")
    assert flow.put({2: [3]}).run(dry_run=True)["dates"] == days(2)


def test_a_changed_key_rebuilds_the_dates_of_every_spelling_that_a_collation_takes_for_it(bq):
    """The engine cannot join under a collation, so the transform maps the spellings itself."""
    spellings = ["caf\u00e9", "CAFE\u0301", "ca\u2060f\u00e9", "\uff43\uff41\uff46\u00e9", "tea"]
    flow, lookup = Flow(bq).put({n: [n] for n in range(1, 6)}), bq.id("drinks")
    bq.query(f"CREATE TABLE `{lookup}` AS SELECT {literal(spellings[0])} AS drink, 1 AS price")
    flow.define(f"""SELECT day, n, {literal(spellings)}[ORDINAL(n)] AS drink, price
        FROM source LEFT JOIN `{lookup}` ON n < 5""")
    flow.carry({"lookups": [{"table": lookup, "key": "drink"}]})
    flow.run()

    bq.query(f"UPDATE `{lookup}` SET price = 2 WHERE TRUE")
    assert flow.run()["dates"] == days(1, 2, 3, 4)
