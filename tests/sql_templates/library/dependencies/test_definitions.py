"""An edit of the transform, or of a view or function behind it, rebuilds the history that can be rebuilt."""

import pytest

from bqtools.sql.scan import code_hash, qualified_names
from tests.support.flows import Flow, found, reasons

DOUBLED = "SELECT day, 2 * n AS n FROM source"


def test_an_edit_rebuilds_all_but_held_dates_and_a_comment_nothing(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    flow.run()
    assert flow.drop(1).define("SELECT day,\n\tn -- it's the same\nFROM /* still */ source").run()["status"] == "idle"
    result = flow.define(DOUBLED).run()
    assert (reasons(result), found(result), result["warnings"]) == ({2: "transform"}, {"held": [1]}, [])
    assert flow.rows() == {1: [1], 2: [4]}


def test_what_counts_as_the_same_code(module_bq):
    def contents(*texts, is_sql=True):
        call = f"{module_bq.routine('read_code')}(text, {is_sql}).content"
        return module_bq.value(f"SELECT COUNT(DISTINCT {call}) FROM UNNEST(@texts) AS text", texts=list(texts))

    assert contents("SELECT a+b", " SELECT\r\n  a + b # c", "SELECT /* 'a\n*/ a +-- it's\nb") == 1
    quoted = ["'a -- b'", "'a -- c'", "'a  -- c'", r"'\' -- b'", r"'\' -- c'", "`a # b`", "`a # c`"]
    assert contents(*quoted, '"""a\n" -- b"""', '"""a\n" -- c"""') == 9
    assert contents("i--; return 1", "i--; return 2", is_sql=False) == 2


def test_the_library_and_python_find_the_same_names_and_hash(module_bq):
    text = """SELECT o.id, 'no.such.name', util.clean(o.x), `p-1.util`.tidy(o.y), 'é' AS `ü`, né -- FROM gone.table
        FROM `p-1.raw.events_*` AS o join dim.users USING (id), p-1.dim.rates"""
    code = module_bq.value(f"SELECT {module_bq.routine('read_code')}(@text, TRUE)", text=text)
    names = code["names"]
    assert code_hash(text) == f"{code['content']:015x}"
    assert names == ["dim.users", "p-1.dim.rates", "p-1.raw.events_*", "p-1.util.tidy", "util.clean"]
    assert qualified_names(text) == set(names)


@pytest.mark.slow
def test_views_and_functions_are_part_of_the_definition(bq):
    def view(select):
        bq.query(f"CREATE OR REPLACE VIEW `{bq.id('factor')}` AS {select}")

    def function(expression, arguments="x INT64, y INT64"):
        bq.query(f"CREATE OR REPLACE FUNCTION `{bq.id('shift')}`({arguments}) AS ({expression})")

    view("SELECT 1 AS f")
    function("x")
    flow = (
        Flow(bq).put({1: [1]}).define(f"SELECT day, `{bq.id('shift')}`(n * f, 0) AS n FROM source, `{bq.id('factor')}`")
    )
    names = [bq.id("shift"), bq.id("factor"), bq.id("src_*")]
    flow.carry({"definitions": {"views": [bq.id("factor")], "functions": [bq.id("shift")], "names": names}})
    flow.run()
    view("SELECT 1 AS f -- for now")
    function(" x /* as it is */ ")
    assert flow.run()["status"] == "idle"
    view("SELECT 5 AS f")
    assert reasons(flow.run()) == {1: "transform"}
    function("x + 1")
    assert reasons(flow.run()) == {1: "transform"}
    assert flow.rows() == {1: [6]}
    function("x + 1", "y INT64, x INT64")
    assert reasons(flow.run()) == {1: "transform"}
    function("x + 1")

    bq.query(f"CREATE TABLE `{bq.id('factors')}` AS SELECT 7 AS f")
    view(f"SELECT f FROM `{bq.id('factors')}`")
    for result in (flow.run(), flow.run()):
        [warning] = result["warnings"]
        assert f"name {bq.id('factors')}. Changes there are not seen" in warning
    assert flow.rows() == {1: [8]}


@pytest.mark.slow
def test_keep_says_which_dates_are_older(bq):
    flow = Flow(bq).put({1: [1]})
    flow.run()
    result = flow.define(DOUBLED).put({2: [2]}).run(on_transform_change="keep")
    assert (reasons(result), found(result)) == ({2: "new"}, {"older": [1]})
    assert reasons(flow.define().run()) == {2: "transform"}


@pytest.mark.slow
@pytest.mark.parametrize("asked", [{"decision": "rebuild"}, {"on_transform_change": "rebuild"}], ids=str)
def test_adopted_dates_are_marked_and_rebuilt_only_if_asked(bq, asked):
    flow = Flow(bq).put({1: [1]})
    bq.query(f"CREATE TABLE `{flow.destination}` PARTITION BY day AS SELECT DATE '2024-01-01' AS day, 100 AS n")
    assert found(flow.put({2: [2]}).run(**asked)) == {}
    result = flow.define(DOUBLED).run()
    assert (reasons(result), found(result)) == ({2: "transform"}, {"outdated": [1]})
    assert flow.rows() == {1: [100], 2: [4]}
    assert reasons(flow.run(**asked)) == {1: "transform"}


@pytest.mark.slow
def test_an_edit_does_not_undo_what_was_done_by_hand_or_read_an_emptied_staging_table(bq):
    flow = Flow(bq, sharded=False).put({1: [1], 2: [2, 3, 4], 3: [5], 4: [6]})
    flow.carry({"allow_history_loss": [flow.source]})
    flow.run()
    bq.query(f"DELETE FROM `{flow.destination}` WHERE n = 2")
    bq.query(f"INSERT INTO `{flow.destination}` (day, n) VALUES ('2024-01-03', 98), ('2024-01-03', 99)")
    flow.drop(1).run(decision="keep_history")
    assert reasons(flow.define(DOUBLED).run()) == {4: "transform"}
    assert flow.rows() == {1: [1], 2: [3, 4], 3: [5, 98, 99], 4: [12]}


@pytest.mark.slow
def test_a_source_that_is_listed_late_only_marks_adopted_dates(bq):
    flow = Flow(bq).put({1: [1], 2: [2]})
    bq.query(f"CREATE TABLE `{bq.id('rates')}` PARTITION BY day AS SELECT DATE '2024-01-01' AS day")
    bq.query(f"CREATE TABLE `{flow.destination}` PARTITION BY day AS SELECT * FROM `{flow.source}*`")
    bq.query(f"INSERT INTO `{bq.id('rates')}` (day) VALUES ('2024-01-02')")
    flow.put({3: [3]}).run()
    flow.carry({"additional_sources": [bq.id("rates")]})
    for result in (flow.run(), flow.run()):
        assert (reasons(result), found(result)) == ({}, {"outdated": [2]})
    bq.query(f"INSERT INTO `{bq.id('rates')}` (day) VALUES ('2024-01-01')")
    assert reasons(flow.run()) == {1: "changed"}


@pytest.mark.slow
def test_a_date_waits_for_the_column_that_its_upstream_date_is_about_to_get(bq):
    up = Flow(bq, name="up").put({1: [1], 2: [2], 3: [3]})
    down, other = Flow(bq, upstream=up), Flow(bq, name="other", upstream=up)
    for flow in (up, down, other):
        flow.run()
    up.drop(1).define("SELECT day, n, 10 * n AS tenfold FROM source").run(max_dates_per_run=1)
    down.function(
        down.transform, f"SELECT day, tenfold AS n FROM `{up.destination}` WHERE day BETWEEN start_date AND end_date"
    )
    result = down.run()
    assert (reasons(result), found(result)) == ({2: "changed"}, {"outdated": [1], "awaits_upstream": [3]})
    assert down.rows() == {1: [1], 2: [20], 3: [3]}
    assert set(reasons(other.define(DOUBLED).run())) == {1, 2, 3}
    up.run()
    down.run()
    assert down.rows() == {1: [1], 2: [20], 3: [30]}
