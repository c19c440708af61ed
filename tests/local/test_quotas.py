"""The engine takes what lies at one of BigQuery's numeric limits, and refuses what lies past it."""

import pytest
from google.api_core.exceptions import BadRequest


def insert(table, first, count):
    numbers = f"UNNEST(GENERATE_ARRAY({first}, {first + count - 1})) AS number"
    return f"INSERT INTO `{table}` (day) SELECT DATE_FROM_UNIX_DATE(number) FROM {numbers}"


def test_a_job_changes_4000_partitions_and_a_table_has_10000(bq):
    table = bq.id("days")
    bq.query(f"CREATE TABLE `{table}` (day DATE) PARTITION BY day")
    with pytest.raises(BadRequest, match="Too many partitions"):
        bq.query(insert(table, 0, 4001))
    bq.query(";".join([insert(table, 0, 4000), insert(table, 4000, 4000), insert(table, 8000, 2000)]))
    with pytest.raises(BadRequest, match="10001 partitions"):
        bq.query(insert(table, 9999, 2))
    with pytest.raises(BadRequest, match="Too many partitions"):
        bq.query(f"BEGIN TRANSACTION; DELETE `{table}` WHERE day < '1985-01-01'; COMMIT TRANSACTION")
    assert bq.value(f"SELECT COUNT(*) FROM `{table}`") == 10_000

    bq.query(f"TRUNCATE TABLE `{table}`")
    assert bq.value(f"SELECT COUNT(*) FROM `{table}`") == 0


def test_sql_has_1024k_characters_also_if_it_is_dynamic(bq):
    assert bq.value("SELECT 7".ljust(2**20)) == 7
    with pytest.raises(BadRequest, match="query is too large"):
        bq.query("SELECT 7".ljust(2**20 + 1))
    with pytest.raises(BadRequest, match="query is too large"):
        bq.query(f"EXECUTE IMMEDIATE CONCAT('SELECT 7', REPEAT(' ', {2**20}))")


@pytest.mark.parametrize(("start", "end"), [("BEGIN", "END;"), ("IF TRUE THEN", "END IF;")])
def test_statements_nest_50_deep(bq, start, end):
    def nested(depth):
        return f"{f'{start} ' * depth} SELECT 7; {f'{end} ' * depth}"

    assert bq.value(nested(50)) == 7
    with pytest.raises(BadRequest, match="nesting level"):
        bq.query(nested(51))
    with pytest.raises(BadRequest, match="nesting level"):
        bq.query(f"CREATE PROCEDURE `{bq.id('deep')}`() BEGIN {nested(50)} END")


@pytest.mark.slow
def test_a_transaction_changes_100_tables(bq):
    tables = [bq.id(f"t{number}") for number in range(101)]
    bq.query(";".join(f"CREATE TABLE `{table}` (n INT64)" for table in tables))
    inserts = [f"INSERT INTO `{table}` (n) VALUES (1);" for table in tables]
    with pytest.raises(BadRequest, match="at most 100 tables"):
        bq.query(f"BEGIN TRANSACTION; {''.join(inserts)} COMMIT TRANSACTION")
    bq.query(f"BEGIN TRANSACTION; {''.join(inserts[:100])} COMMIT TRANSACTION")
    assert bq.value(f"SELECT COUNT(*) FROM `{tables[0]}`") == 1


@pytest.mark.parametrize(
    ("ddl", "limit"),
    [
        ("CREATE OR REPLACE TABLE `{table}` (n INT64) OPTIONS (description = '{text}')", 16_384),
        ("CREATE OR REPLACE TABLE `{table}` (n INT64 OPTIONS (description = '{text}'))", 1024),
        ("ALTER TABLE `{table}` SET OPTIONS (description = '{text}')", 16_384),
        ("ALTER TABLE `{table}` ALTER COLUMN n SET OPTIONS (description = '{text}')", 1024),
        ("ALTER TABLE `{table}` ADD COLUMN m INT64 OPTIONS (description = '{text}')", 1024),
    ],
)
def test_descriptions_have_a_length(bq, ddl, limit):
    table = bq.id("described")
    bq.query(f"CREATE TABLE `{table}` (n INT64)")
    with pytest.raises(BadRequest, match=f"maximum is {limit}"):
        bq.query(ddl.format(table=table, text="ä" * (limit + 1)))
    bq.query(ddl.format(table=table, text="ä" * limit))
