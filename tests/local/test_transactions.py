import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.api_core.exceptions import BadRequest

MODIFIED = "SELECT last_modified_time FROM __TABLES__"


@pytest.fixture
def table(run):
    run("CREATE TABLE t AS SELECT x FROM UNNEST([1, 2]) AS x")


def test_a_handler_reads_the_error_and_rolls_back_rows_but_not_variables(run, table):
    before = run(MODIFIED)
    assert run("""
        DECLARE step INT64;
        DECLARE message STRING;
        BEGIN
          BEGIN TRANSACTION;
          DELETE t WHERE TRUE;
          SET step = 1;
          SELECT ERROR('boom');
        EXCEPTION WHEN ERROR THEN
          SET message = @@error.message;
          ROLLBACK TRANSACTION;
          BEGIN ROLLBACK TRANSACTION; EXCEPTION WHEN ERROR THEN SET step = step + 1; END;
        END;
        SELECT step, message, COUNT(*) FROM t
    """) == [(2, "boom", 2)]
    assert run(MODIFIED) == before


def test_merge_runs_in_a_transaction_and_the_commit_modifies_the_table(run, table):
    before = run(MODIFIED)
    run("""
        BEGIN TRANSACTION;
        MERGE t USING (SELECT 5 AS x) ON FALSE
        WHEN NOT MATCHED BY SOURCE AND x = 1 THEN DELETE
        WHEN NOT MATCHED THEN INSERT ROW;
        COMMIT TRANSACTION;
    """)
    assert run("SELECT x FROM t ORDER BY x") == [(2,), (5,)]
    assert run(MODIFIED) > before


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("BEGIN TRANSACTION; CREATE TABLE u (x INT64)", "not supported in a transaction"),
        ("BEGIN TRANSACTION; BEGIN TRANSACTION", "inside another"),
        ("MERGE t USING (SELECT 1 AS x UNION ALL SELECT 1) AS s ON t.x = s.x WHEN MATCHED THEN DELETE", "at most one"),
    ],
)
def test_refusals(run, table, script, message):
    with pytest.raises(BadRequest, match=message):
        run(script)


def test_rivals_for_one_table_are_aborted_even_on_other_rows(run, engine):
    ready = threading.Barrier(8)
    engine.observers.append(lambda event: event.text.startswith("UPDATE") and ready.wait(20))

    def attempt(number):
        try:
            run(f"""
                CREATE TABLE IF NOT EXISTS t AS SELECT x, 0 AS n FROM UNNEST(GENERATE_ARRAY(0, 7)) AS x;
                BEGIN TRANSACTION;
                UPDATE t SET n = 1 WHERE x = {number};
                COMMIT TRANSACTION;
            """)
        except BadRequest as error:
            return "Transaction is aborted due to concurrent update" in error.message

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(attempt, range(8))).count(True) == 7
    assert run("SELECT COUNT(*), SUM(n) FROM t") == [(8, 1)]


def test_a_transaction_does_not_see_a_shard_that_arrives_later(run, engine):
    run("CREATE TABLE e_1 AS SELECT 1 AS x")
    engine.observers.append(lambda event: "e_*" in event.text and run("CREATE TABLE e_2 AS SELECT 2 AS x"))
    assert run("BEGIN TRANSACTION; SELECT x FROM `e_*`") == [(1,)]


@pytest.mark.parametrize(
    ("write", "handler"),
    [
        ("INSERT t VALUES (3)", "SELECT COUNT(*) FROM t"),
        ("INSERT t VALUES (3)", "IF (SELECT COUNT(*) FROM `t*`) = 2 THEN SELECT 1; END IF"),
        ("INSERT t VALUES (3)", "INSERT t VALUES (4)"),
        ("INSERT t VALUES (3)", "COMMIT TRANSACTION"),
        ("INSERT scratch VALUES (3)", "SELECT COUNT(*) FROM scratch"),
    ],
)
def test_a_handler_is_refused_the_writes_that_an_error_has_undone(run, table, write, handler):
    with pytest.raises(BadRequest, match="can only be rolled back"):
        run(f"""
            CREATE TEMP TABLE scratch (x INT64);
            BEGIN TRANSACTION;
            {write};
            BEGIN SELECT ERROR('boom'); EXCEPTION WHEN ERROR THEN {handler}; END
        """)


def test_a_handler_is_refused_a_table_that_changed_since_its_transaction_began(run, engine, table):
    script = "BEGIN TRANSACTION; BEGIN SELECT ERROR('boom'); EXCEPTION WHEN ERROR THEN SELECT COUNT(*) FROM t; END"
    assert run(script) == [(2,)]
    engine.observers.append(lambda event: "boom" in event.text and run("INSERT t VALUES (3)"))
    with pytest.raises(BadRequest, match="can only be rolled back"):
        run(script)
