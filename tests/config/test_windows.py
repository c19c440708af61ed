"""A transform with a window gives the same rows for any range, and a row outside the window fails its arrival day."""

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.config.sql_files import SqlFiles
from bqtools.config.windows import DateMacros
from bqtools.sql import ResourceId, literal
from bqtools.transform import FlowContext
from tests.support.flows import day

ARRIVED, OWN = "{{ bqtools.date_filter('arrived') }}", "{{ bqtools.in_range('d') }}"
WINDOW = {"lookahead_days": 2, "lookback_days": 1}
# Arrival day, own day and amount. 100 is three days late, 200 two days early, and -1 is what the queries filter out.
ROWS = [(1, 1, 1), (3, 1, 2), (3, 4, 4), (4, 4, 8), (5, 2, 100), (6, 8, 200), (7, 1, -1), (7, None, 16), (8, 8, 32)]
READ = f"SELECT * FROM $src WHERE {ARRIVED}"
SAME_ROW = {
    "macro": "SELECT d, n FROM $src WHERE {{ bqtools.in_window('d', 'arrived') }} AND n > 0",
    "macro over shards": "SELECT d, n FROM {{ source }} WHERE {{ bqtools.in_window('d') }} AND n > 0",
    "macro in a join": """SELECT d, n FROM $src JOIN (SELECT 1 AS one) ON TRUE
        WHERE {{ bqtools.in_window('d', 'arrived') }} AND n > 0""",
    "one WHERE": f"SELECT d, SUM(n) AS n FROM $src WHERE {OWN} AND ({ARRIVED} AND n > 0) GROUP BY d",
    "shards": f"SELECT d, n FROM {{{{ source }}}} WHERE{{{{ bqtools.shard_filter() }}}}AND {OWN} AND n > 0",
    "own array": f"SELECT d, m AS n FROM $src, UNNEST(ns) AS m WHERE {ARRIVED} AND {OWN} AND m > 0",
    "join": """SELECT s.d, n FROM $src AS s JOIN (SELECT 1 AS one) ON TRUE
        WHERE {{ bqtools.date_filter('s.arrived') }} AND {{ bqtools.in_range('s.d') }} AND n > 0""",
    "CTE": f"WITH a AS ({READ}), b AS (SELECT d, n FROM a) SELECT d, n FROM b WHERE {OWN} AND n > 0 -- {OWN}",
    "renamed": f"""SELECT x.e AS d, n FROM (SELECT DATE(TIMESTAMP(d)) AS e, n FROM $src WHERE {ARRIVED} AND n > 0) AS x
        WHERE {{{{ bqtools.in_range('x.e') }}}}""",
    "grouped": f"SELECT * FROM (SELECT d, SUM(n) AS n FROM $src WHERE {ARRIVED} AND n > 0 GROUP BY 1) WHERE {OWN}",
    "HAVING": f"SELECT d, SUM(n) AS n FROM $src WHERE {ARRIVED} AND n > 0 GROUP BY d HAVING {OWN}",
    "twice": f"SELECT d, n FROM ({READ} AND {OWN} AND n > 0) WHERE {OWN}",
    "window within a date": f"""SELECT d, n FROM ({READ} AND n > 0
        QUALIFY ROW_NUMBER() OVER (PARTITION BY d, n ORDER BY arrived) = 1) WHERE {OWN}""",
}
LEFT_ALONE = {
    "one filter": READ,
    "one date": f"SELECT * FROM $src WHERE {ARRIVED} AND {{{{ bqtools.in_range('src.Arrived') }}}}",
    "one date, renamed": f"SELECT * FROM (SELECT arrived AS d FROM $src WHERE {ARRIVED}) WHERE {OWN}",
    "the shard's date": """SELECT * FROM {{ source }}
        WHERE {{ bqtools.shard_filter() }} AND {{ bqtools.in_range(bqtools.shard_date()) }}""",
    "the partition": f"{READ} AND {{{{ bqtools.in_range('_PARTITIONDATE') }}}}",
    "the destination": f"SELECT * FROM {{{{ destination }}}} WHERE {ARRIVED} AND {OWN}",
    "rolling": f"SELECT * FROM (SELECT d, SUM(n) OVER (ORDER BY d) AS n FROM $src WHERE {ARRIVED}) WHERE {OWN}",
    "named window": f"""SELECT * FROM (SELECT d, SUM(n) OVER w AS n FROM $src WHERE {ARRIVED} WINDOW w AS (ORDER BY d))
        WHERE {OWN}""",
    "spine": f"""SELECT * FROM $src, UNNEST(GENERATE_DATE_ARRAY(start_date, end_date)) AS d
        WHERE {ARRIVED} AND {OWN}""",
    "spine in a CTE": f"""WITH a AS (SELECT *, GENERATE_DATE_ARRAY(start_date, end_date) AS days FROM $src)
        SELECT * FROM a, UNNEST(days) AS d WHERE {ARRIVED} AND {OWN}""",
    "another table": f"SELECT * FROM $src JOIN p.d.calendar ON TRUE WHERE {ARRIVED} AND {OWN}",
    "an outer row": f"SELECT * FROM p.d.days WHERE EXISTS (SELECT 1 FROM $src WHERE {ARRIVED} AND {OWN})",
    "read twice": f"WITH a AS ({READ}) SELECT *, (SELECT SUM(n) FROM a) AS total FROM a WHERE {OWN}",
    "aggregated": f"SELECT * FROM (SELECT MIN(d) AS d FROM $src WHERE {ARRIVED} GROUP BY n) WHERE {OWN}",
    "rolled up": f"SELECT * FROM (SELECT d FROM $src WHERE {ARRIVED} GROUP BY ROLLUP (d)) WHERE {OWN}",
    "limited": f"SELECT * FROM ({READ} LIMIT 5) WHERE {OWN}",
    "OR": f"{READ} AND ({OWN} OR n = 1)",
    "in a comment": f"{READ} -- AND {OWN}\n AND TRUE",
    "not SQL": f"{READ} AND {OWN} AND )(",
}


def rendered(folder, sql, dataset="p1.d", **execution):
    (folder / "a.sql").write_text(sql.replace("$src", f"`{dataset}.src`"))
    context = FlowContext("p1.eu", ResourceId.parse(f"{dataset}.shard_"), ResourceId.parse(f"{dataset}.out"))
    return SqlFiles(folder, None).render("a.sql", context, WINDOW | execution, {})[0]


@pytest.fixture(scope="module")
def source(module_bq):
    values = ", ".join(f"('{day(a)}', {literal(d and day(d))}, {n}, [{n}])" for a, d, n in ROWS)
    table = module_bq.id("src")
    module_bq.query(f"""
        CREATE TABLE `{table}` (arrived DATE, d DATE, n INT64, ns ARRAY<INT64>) PARTITION BY arrived;
        INSERT `{table}` VALUES {values}""")
    for arrived in {day(row[0]) for row in ROWS}:
        shard = module_bq.id(f"shard_{arrived:%Y%m%d}")
        module_bq.query(f"CREATE TABLE `{shard}` AS SELECT d, n FROM `{table}` WHERE arrived = '{arrived}'")
    return module_bq


def totals(bq, folder, sql, **execution):
    """A function of a range that gives each day's total."""
    body = rendered(folder, sql, bq.dataset, **execution)
    bq.query(f"CREATE OR REPLACE TABLE FUNCTION `{bq.id('f')}`(start_date DATE, end_date DATE) AS ({body}\n)")
    query = f"SELECT EXTRACT(DAY FROM d) AS d, SUM(n) AS n FROM `{bq.id('f')}`(@first, @last) GROUP BY 1"
    return lambda first, last: {row["d"]: row["n"] for row in bq.query(query, first=day(first), last=day(last))}


@pytest.mark.parametrize("name", SAME_ROW)
def test_only_the_day_of_arrival_fails_and_it_names_the_window(source, tmp_path, name):
    between = totals(source, tmp_path, SAME_ROW[name])

    assert between(1, 4) == between(1, 1) | between(2, 4) == {1: 3, 4: 12}
    assert between(7, 8) == {8: 32}
    for number, needed in ((5, "lookahead_days: 3"), (6, "lookback_days: 2")):
        with pytest.raises(BadRequest, match=f"a row needs {needed}"):
            between(number, number)


@pytest.mark.parametrize("name", ["macro", "CTE"])
def test_with_drop_such_rows_are_in_no_range(source, tmp_path, name):
    assert totals(source, tmp_path, SAME_ROW[name], on_rows_outside_range="drop")(1, 8) == {1: 3, 4: 12, 8: 32}


@pytest.mark.parametrize(("name", "table"), [("macro", "src"), ("CTE", "src"), ("shards", "shard_*")])
def test_only_the_window_is_read(source, engine, tmp_path, name, table):
    between = totals(source, tmp_path, SAME_ROW[name])
    with engine.meter.record() as bills:
        between(1, 1)
    assert bills[-1].parts(source.id(table)) == {"20240101", "20240103"}


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_other_sql_is_rendered_as_written(tmp_path, monkeypatch, name):
    checked = rendered(tmp_path, LEFT_ALONE[name])
    monkeypatch.setattr(DateMacros, "checked", lambda _, sql, destination: sql)
    assert checked == rendered(tmp_path, LEFT_ALONE[name])


@pytest.mark.slow
def test_a_late_row_fails_one_date_until_a_wider_window_mends_the_table(space):
    def deploy(days):
        sql = f"SELECT d AS day, SUM(n) AS n FROM {{{{ source }}}} WHERE {ARRIVED} AND {OWN} GROUP BY d"
        flow = {"source": "~.src", "transform": "late.sql", "execution_options": {"lookahead_days": days}}
        space.deploy({"late": sql}, orders=flow)

    space.query("""CREATE TABLE `~.src` PARTITION BY arrived AS
        SELECT d AS arrived, d, 1 AS n FROM UNNEST(GENERATE_DATE_ARRAY('2026-01-01', '2026-01-04')) AS d""")
    deploy(1)
    space.cli("run")
    space.query("INSERT `~.src` VALUES ('2026-01-05', '2026-01-02', 7654), ('2026-01-06', '2026-01-06', 1)")

    [failed] = space.json("run", exit_code=1)
    [finding] = failed["findings"]
    assert (finding["code"], finding["ranges"]) == ("outside_window", [["2026-01-05", "2026-01-05"]])
    [(logged,)] = space.query("SELECT error FROM `~.bqtools_runs` WHERE status = 'failed'")
    assert "lookahead_days: 3" in logged
    assert space.rows() == [(1, 1), (2, 1), (3, 1), (4, 1), (6, 1)]

    deploy(3)
    space.cli("run")
    assert space.rows() == [(1, 1), (2, 7655), (3, 1), (4, 1), (6, 1)]
