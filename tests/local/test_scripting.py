from datetime import date

import pytest
from google.api_core.exceptions import BadRequest, GoogleAPICallError
from google.cloud import bigquery


def test_a_column_beats_a_variable(run):
    assert run("""
        DECLARE x, y INT64 DEFAULT 7;
        DECLARE d DATE DEFAULT '2024-01-02';
        SELECT x, y, d - 1 FROM (SELECT 1 AS x)
    """) == [(1, 7, date(2024, 1, 1))]


def test_struct_variables_are_assigned_by_position(run):
    assert run("""
        DECLARE items ARRAY<STRUCT<d DATE, n INT64>> DEFAULT [(DATE '2024-01-01', 1), ('2024-01-02', 2)];
        DECLARE s STRUCT<a INT64, b INT64> DEFAULT STRUCT(1 AS b, 2 AS a);
        DECLARE total, most INT64;
        SET (total, most) = (SELECT AS STRUCT SUM(n), MAX(n) FROM UNNEST(items));
        FOR item IN (SELECT * FROM UNNEST(items)) DO
          SET total = total + 10 * item.n;
        END FOR;
        SELECT s.a, total, most
    """) == [(1, 33, 2)]


def test_procedures_nest_with_out_arguments_and_give_the_last_result(run):
    assert run("""
        CREATE PROCEDURE inner_one(INOUT n INT64, OUT s STRUCT<a INT64, b STRING>) BEGIN
          SET n = n + 1;
          SET s = (n, r';');
        END;
        CREATE PROCEDURE outer_one(n INT64) BEGIN
          DECLARE s STRUCT<a INT64, b STRING>;
          CALL inner_one(n, s);
          SELECT n, s.b;
        END;
        CALL outer_one(1)
    """) == [(2, ";")]


def test_dynamic_sql_takes_arrays_of_structs_and_sets_the_row_count(run):
    assert run("""
        DECLARE total, written INT64;
        CREATE TEMP TABLE t (a INT64);
        EXECUTE IMMEDIATE 'INSERT t SELECT a FROM UNNEST(@given)'
          USING ARRAY<STRUCT<a INT64, b STRING>>[(1, 'x'), (2, 'y')] AS given;
        SET written = @@row_count;
        EXECUTE IMMEDIATE 'SELECT SUM(a) + ? FROM t' INTO total USING CAST('10' AS INT64);
        SELECT written, total
    """) == [(2, 13)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("EXECUTE IMMEDIATE 'SELECT 1; SELECT 2'", "one query"),
        ("EXECUTE IMMEDIATE 'CALL p()'", "one query"),
        ("DECLARE v INT64; EXECUTE IMMEDIATE 'SELECT v'", "Unrecognized name: v"),
        ("DECLARE v INT64; EXECUTE IMMEDIATE 'SELECT * FROM UNNEST([1, 2])' INTO v", "more than one row"),
        ("DECLARE v INT64; BEGIN DECLARE v INT64; END", "redeclaration"),
        ("CREATE PROCEDURE p() BEGIN CALL missing(); END", "Procedure not found"),
        ("CREATE FUNCTION f() AS (`{d}.missing`())", "Function not found"),
        ("CREATE TABLE FUNCTION f() AS SELECT missing", "Unrecognized name"),
        ("BEGIN SELECT ERROR('first'); EXCEPTION WHEN ERROR THEN RAISE; END", "first"),
    ],
)
def test_refusals(run, script, message):
    with pytest.raises(BadRequest, match=message):
        run(script)


def test_functions_call_each_other_on_constants_and_on_rows(run):
    run("""
        CREATE FUNCTION spans(days ARRAY<INT64>) RETURNS ARRAY<STRUCT<low INT64, high INT64>> AS (ARRAY(
          WITH numbered AS (SELECT day, day - ROW_NUMBER() OVER (ORDER BY day) AS span FROM UNNEST(days) AS day)
          SELECT AS STRUCT MIN(day) AS a, MAX(day) AS b FROM numbered GROUP BY span ORDER BY a
        )) OPTIONS (description = 'Runs of consecutive days');
        CREATE FUNCTION longest(days ARRAY<INT64>) AS ((SELECT MAX(high - low + 1) FROM UNNEST(`{d}.spans`(days))));
    """)
    assert run("SELECT longest(GENERATE_ARRAY(1, 10000))") == [(10000,)]
    assert run("SELECT longest(day) FROM UNNEST([STRUCT([1, 2, 4] AS day), STRUCT([7])]) ORDER BY 1") == [(1,), (2,)]


def test_a_function_fails_only_in_a_branch_that_is_taken(run):
    run("CREATE FUNCTION given(x ANY TYPE) AS (IFNULL(x, ERROR('missing')))")
    assert run("SELECT IF(TRUE, 1, given(CAST(NULL AS INT64)))") == [(1,)]
    with pytest.raises(BadRequest, match="missing"):
        run("SELECT IF(FALSE, 1, given(CAST(NULL AS INT64)))")


def test_an_argument_reaches_a_date_parser(run):
    run("CREATE FUNCTION day_of(s STRING) AS (PARSE_DATE('%Y%m%d', s))")
    assert run("SELECT day_of('20260101'), PARSE_DATE('%Y', FORMAT('%t', 2026))") == [(date(2026, 1, 1),) * 2]


def test_the_same_sql_in_another_dataset_sees_that_datasets_tables(run):
    other = type(run)(run.client)
    for each, value in ((run, "1"), (other, "'a'")):
        each(f"CREATE TABLE t AS SELECT {value} AS x; CREATE FUNCTION f() AS ({value})")
    query = "SELECT x, `{d}.f`() FROM `{d}.t`"
    answers = [[tuple(row) for row in run.client.query_and_wait(query.format(d=each.dataset))] for each in (run, other)]
    assert answers == [[(1, 1)], [("a", "a")]]


def test_a_replaced_function_is_seen_by_its_callers(run):
    run("CREATE FUNCTION a() AS (1); CREATE FUNCTION b() AS (`{d}.a`() + 1)")
    assert run("SELECT b()") == [(2,)]
    run("CREATE OR REPLACE FUNCTION a() AS (10)")
    assert run("SELECT b()") == [(11,)]


def test_the_api_gives_routines_back_as_written(run):
    body = "BEGIN\n  -- Nothing yet.\n  SET  b = 1;\nEND"
    run(f"CREATE PROCEDURE p(a STRUCT<x DATE, y JSON>, OUT b INT64) OPTIONS (description = 'It\\'s p') {body}")
    routine = run.client.get_routine(f"{run.dataset}.p")
    assert (routine.body, routine.description) == (body, "It's p")
    assert [(a.name, a.mode, a.data_type.type_kind.value) for a in routine.arguments] == [
        ("a", None, "STRUCT"),
        ("b", "OUT", "INT64"),
    ]
    assert run("SELECT routine_definition FROM INFORMATION_SCHEMA.ROUTINES") == [(body,)]


def test_observers_see_each_statement_and_expression_as_written(run, engine):
    run("CREATE PROCEDURE p(n INT64) BEGIN EXECUTE IMMEDIATE 'select  @m' USING n + 1 AS m; END")
    seen = []

    def observe(event):
        values = {name: (held.type, held.value) for name, held in (event.variables | event.parameters).items()}
        seen.append((event.kind, event.text, event.dynamic, values))

    engine.observers.append(observe)
    run("CALL p(1)")
    assert seen == [
        ("expression", "1", False, {}),
        ("expression", "'select  @m'", False, {"n": ("INT64", 1)}),
        ("expression", "n + 1", False, {"n": ("INT64", 1)}),
        ("query", "select  @m", True, {"m": ("INT64", 2)}),
    ]


class Crash(BaseException):
    pass


def test_an_observer_fails_a_statement_or_stops_the_script(run, engine):
    def observe(event):
        if error := {"SELECT 1": ValueError("injected"), "SELECT 2": Crash()}.get(event.text):
            raise error

    engine.observers.append(observe)
    script = "BEGIN SELECT {}; EXCEPTION WHEN ERROR THEN SELECT @@error.message; END"
    assert run(script.format(1)) == [("injected",)]
    with pytest.raises(BadRequest, match="cancelled"):
        run(script.format(2))


def test_jobs_report_the_bytes_that_an_observer_sets(run, engine):
    def price(event):
        event.bytes_processed, event.bytes_billed = (3, 10) if event.kind == "query" else (0, 0)

    engine.observers.append(price)
    job = run.job("SET @@query_label = 'a:b'; SELECT 1; SELECT @@script.bytes_billed")
    assert [tuple(row.values()) for row in job.result()] == [(10,)]
    assert (job.total_bytes_processed, job.total_bytes_billed) == (6, 20)
    children = list(run.client.list_jobs(parent_job=job))
    assert [(child.total_bytes_billed, child.labels) for child in children] == [(10, {"a": "b"})] * 2
    with pytest.raises(GoogleAPICallError, match=r"limit for bytes billed: 9\. 10 or higher"):
        run.job("SELECT 1", maximum_bytes_billed=9).result()
    dry = run.job("SELECT 1 AS x", dry_run=True)
    assert (dry.total_bytes_processed, dry.schema) == (3, [bigquery.SchemaField("x", "INTEGER")])


DATES = "ARRAY(SELECT DATE_FROM_UNIX_DATE(n) FROM UNNEST(GENERATE_ARRAY(1, {})) AS n)"


def test_a_variable_is_limited_by_its_physical_size(run):
    """A date takes 16 bytes, and its array 72."""
    assert run(f"""
        DECLARE dates DEFAULT {DATES.format(65_531)};
        BEGIN
          SET dates = {DATES.format(65_532)};
        EXCEPTION WHEN ERROR THEN
          SELECT ARRAY_LENGTH(dates), @@error.message;
        END
    """) == [(65_531, "Script variable dates exceeded the size limit of 1048576 bytes")]


@pytest.mark.parametrize(
    "eleventh",
    ["BEGIN DECLARE k DEFAULT a; END", "CALL p(a)", "CALL q()", "EXECUTE IMMEDIATE 'SELECT 1' USING a AS k"],
)
def test_variables_arguments_and_using_values_share_a_limit(run, eleventh):
    run("""
        CREATE PROCEDURE p(k STRING) BEGIN END;
        CREATE PROCEDURE q() BEGIN DECLARE k DEFAULT REPEAT('x', 1000000); END
    """)
    nine = "DECLARE a, b, c, d, e, f, g, h, i DEFAULT REPEAT('x', 1000000);"
    run(f"{nine} {eleventh}; {eleventh}")
    with pytest.raises(BadRequest, match="total size limit"):
        run(f"{nine} DECLARE j DEFAULT a; {eleventh}")


def test_child_jobs_are_statements_and_expressions_with_a_subquery_or_a_stored_function(run, engine):
    run("CREATE FUNCTION one() AS (1)")
    jobs = []
    engine.observers.append(lambda event: event.is_job and jobs.append(event.text))
    job = run.job("""
        DECLARE a DEFAULT LENGTH('SELECT `f`(') + SAFE.LENGTH("it's");
        DECLARE b DEFAULT (SELECT 1);
        SET a = `{d}.one`();
        BEGIN SELECT ERROR('boom'); EXCEPTION WHEN ERROR THEN SET b = 2; END;
        SELECT @@script.num_child_jobs
    """)
    assert [row[0] for row in job.result()] == [3]
    assert jobs[:3] == ["(SELECT 1)", f"`{run.dataset}.one`()", "SELECT ERROR('boom')"]
    children = list(run.client.list_jobs(parent_job=job))
    assert [bool(child.error_result) for child in children] == [False, True, False, False]
