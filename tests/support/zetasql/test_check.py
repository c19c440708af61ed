"""The type check must fail on SQL that the embedded engine runs and BigQuery would not."""

import pytest

from tests.support.zetasql.dialect import parse
from tests.support.zetasql.service import RefusedError


@pytest.fixture(scope="module")
def table(module_bq):
    module_bq.query(f"CREATE TABLE `{module_bq.id('t')}` AS SELECT 1 AS n, DATE '2026-01-01' AS start_date")
    return module_bq.id("t")


@pytest.mark.parametrize(
    ("script", "finding"),
    [
        ("SELECT 1 FROM `{t}` WHERE n", "should return type BOOL"),
        ("SELECT n FROM `{t}` ORDER BY [n]", "ORDER BY does not support"),
        ("SELECT n AS a, a + 1 FROM `{t}`", "Unrecognized name: a"),
        ("DECLARE n INT64; SET n = '1'", "INT64"),
        ("IF 1 THEN SELECT 1; END IF", "BOOL"),
        ("EXECUTE IMMEDIATE 'SELECT NOT ' || '@x' USING 1 AS x", "No matching signature"),
        ("CREATE OR REPLACE PROCEDURE `{t}_p`(x INT64) BEGIN SELECT NOT x; END; CALL `{t}_p`(1)", "t_p"),
        ("SELECT PI()", "BigQuery has no function PI"),
        ("DECLARE n INT64; SELECT 1 FROM `{t}` WHERE n = 1", "hides the variable or argument n"),
        (
            "CREATE TABLE FUNCTION `{t}_f`(start_date DATE) AS (SELECT n FROM `{t}` WHERE start_date > '2026-01-01')",
            "hides the variable or argument start_date",
        ),
    ],
)
def test_what_bigquery_refuses_is_found(module_bq, type_check, table, script, finding):
    module_bq.query(script.format(t=table))

    [found] = type_check.findings()
    assert finding in found


def test_a_verdict_is_not_reused_when_a_type_differs(bq, type_check):
    for value, findings in (("TRUE", 0), ("1", 1)):
        bq.query(f"CREATE OR REPLACE TABLE `{bq.id('t')}` AS SELECT {value} AS n")
        bq.query(f"SELECT NOT t.n FROM `{bq.id('t')}`")

        assert len(type_check.findings()) == findings


def test_altering_a_table_is_no_finding(bq, type_check):
    bq.query(f"""CREATE TABLE `{bq.id("t")}` (n INT64);
        ALTER TABLE `{bq.id("t")}` ADD COLUMN IF NOT EXISTS m STRING;
        ALTER TABLE `{bq.id("t")}` ALTER COLUMN n SET OPTIONS (description = 'A number');
        TRUNCATE TABLE `{bq.id("t")}`;
        ALTER TABLE `{bq.id("t")}` RENAME TO u""")

    assert type_check.findings() == []


@pytest.mark.xfail(strict=True, raises=pytest.fail.Exception, reason="a finding that is left standing fails its test")
def test_a_finding_fails_its_test(bq, type_check):
    assert bq.value("SELECT NOT 0")


def test_a_syntax_error_in_a_procedure_is_found():
    with pytest.raises(RefusedError, match="Syntax error"):
        parse("CREATE PROCEDURE d.p() BEGIN IF TRUE THEN SELECT 1; END; END")


def test_a_verdict_follows_a_table_s_columns_and_not_its_name(bq, type_check):
    for name, value in (("a_flag", "TRUE"), ("b_number", "1"), ("c_flag", "TRUE")):
        bq.query(f"CREATE TABLE `{bq.id(name)}` AS SELECT {value} AS n")
    for first, second, findings in (("a_flag", "b_number", 0), ("b_number", "c_flag", 1), ("c_flag", "b_number", 0)):
        bq.query(f"SELECT NOT x.n FROM `{bq.id(first)}` AS x, `{bq.id(second)}` AS y")

        assert len(type_check.findings()) == findings
