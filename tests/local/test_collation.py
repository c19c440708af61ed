"""Who inherits a collation, what BigQuery refuses of one, and what the engine refuses because it cannot apply it."""

import pytest
from google.api_core.exceptions import BadRequest
from google.cloud import bigquery

COLLATED = "SELECT field_path FROM INFORMATION_SCHEMA.COLUMN_FIELD_PATHS WHERE collation_name = 'und:ci' ORDER BY 1"


@pytest.fixture
def people(run):
    run(
        """CREATE TABLE people (
          id INT64, name STRING COLLATE 'und:ci', tags ARRAY<STRING COLLATE 'und:ci'>,
          home STRUCT<city STRING COLLATE 'und:ci', code STRING>
        );
        INSERT INTO people VALUES (1, 'Ada', ['x'], ('Oulu', 'a')), (2, 'ADA', [], ('OULU', 'A'));
        CREATE VIEW labels AS SELECT id, CONCAT(name, '!') AS label FROM `{d}.people`;
        CREATE FUNCTION same(x STRING) AS (x)"""
    )
    return run


@pytest.mark.parametrize(
    ("script", "paths"),
    [
        ("CREATE TABLE t (a STRING, b STRING COLLATE '', c STRUCT<d ARRAY<STRING>, e INT64>)", ["a", "c.d"]),
        ("CREATE TABLE t AS SELECT 'x' AS a", ["a"]),
        ("CREATE TABLE t (a STRING) DEFAULT COLLATE '' CLUSTER BY a; ALTER TABLE t ADD COLUMN b STRING", []),
        ("CREATE TABLE t (a INT64); ALTER TABLE t ADD COLUMN b STRING, ADD COLUMN c STRING COLLATE ''", ["b"]),
        ("CREATE TABLE t (a STRING); ALTER TABLE t ADD COLUMN IF NOT EXISTS a STRING COLLATE ''", ["a"]),
        ("CREATE TABLE t (a STRING); ALTER TABLE t SET DEFAULT COLLATE ''; ALTER TABLE t ADD COLUMN b STRING", ["a"]),
        ("CREATE TABLE t (a STRING) DEFAULT COLLATE ''; ALTER TABLE t RENAME TO u", []),
    ],
)
def test_a_dataset_hands_its_default_down(run, script, paths):
    run("CREATE TABLE earlier (z STRING); ALTER SCHEMA `{d}` SET DEFAULT COLLATE 'und:ci'")
    run(f"ALTER TABLE earlier ADD COLUMN y STRING; {script}")
    assert [path for (path,) in run(COLLATED)] == paths


def test_a_collated_column_cannot_be_clustered_on(run):
    run("ALTER SCHEMA `{d}` SET DEFAULT COLLATE 'und:ci'")
    with pytest.raises(BadRequest, match="CLUSTER BY STRING column a with collation und:ci"):
        run("CREATE TABLE t (a STRING) CLUSTER BY a")
    assert run("SELECT table_id FROM __TABLES__") == []


def test_the_api_follows_the_same_rules(run):
    run("ALTER SCHEMA `{d}` SET DEFAULT COLLATE 'und:ci'")
    inheriting = bigquery.Table(f"{run.dataset}.t", [bigquery.SchemaField("a", "STRING")])
    exact = bigquery.Table(f"{run.dataset}.u", [bigquery.SchemaField("b", "STRING")])
    exact._properties["defaultCollation"] = ""
    assert run.client.create_table(inheriting).schema[0].to_api_repr()["collation"] == "und:ci"
    run.client.create_table(exact)
    assert run(COLLATED) == [("a",)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT `{d}.same`(name) FROM people", "not allowed on an argument"),
        ("SELECT REGEXP_CONTAINS(label, 'a') FROM labels", "not allowed on an argument"),
        ("SELECT `{d}.same`(tag) FROM people, UNNEST(tags) AS tag", "not allowed on an argument"),
        ("SELECT id FROM people AS p WHERE p.home.city = 'oulu'", "cannot apply"),
        ("SELECT id FROM people WHERE 'X' IN UNNEST(tags)", "cannot apply"),
        ("SELECT COUNT(DISTINCT LOWER(name)) FROM people", "cannot apply"),
        ("SELECT name, COUNT(*) FROM people GROUP BY 1", "cannot apply"),
        ("WITH w AS (SELECT * FROM people) SELECT id FROM w ORDER BY name", "cannot apply"),
        ("SELECT DISTINCT x FROM (SELECT 'a' AS x UNION ALL SELECT name FROM people)", "cannot apply"),
        ("SELECT 1 FROM people JOIN (SELECT 'ada' AS name) USING (name)", "cannot apply"),
        ("SELECT ROW_NUMBER() OVER (PARTITION BY name) FROM people", "cannot apply"),
        ("SELECT CASE name WHEN 'ada' THEN 1 END FROM people", "cannot apply"),
        ("DELETE FROM people WHERE name = 'ada'", "cannot apply"),
        ("CREATE TABLE copied AS SELECT name FROM people", "from collated values"),
    ],
)
def test_a_collation_is_never_ignored(people, query, message):
    with pytest.raises(BadRequest, match=message):
        people(query)


def test_what_does_not_depend_on_the_collation_is_answered(people):
    assert people("SELECT label FROM labels ORDER BY id") == [("Ada!",), ("ADA!",)]
    assert people("SELECT COUNT(DISTINCT TO_JSON_STRING(home)), COUNT(DISTINCT home.code) FROM people") == [(2, 2)]
    assert people("SELECT id FROM (SELECT id, COLLATE(name, '') AS name FROM people) WHERE name = 'ADA'") == [(2,)]
