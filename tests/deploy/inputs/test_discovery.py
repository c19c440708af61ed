"""What is found in a transform's SQL, over tables that hold no rows."""

import json

import pytest

from bqtools.deploy.draft import Draft
from bqtools.deploy.first_run import check_inputs
from bqtools.deploy.inputs.discovery import Discovery
from bqtools.deploy.inputs.judge import Inputs
from bqtools.deploy.probe import Probe
from tests.support.workspace import PROJECT, Workspace

TABLES = """
CREATE TABLE `~.orders` (d DATE, id INT64, customer INT64, currency STRING, amount INT64, due DATE) PARTITION BY d;
CREATE TABLE `~.hits` (ts TIMESTAMP, customer INT64, tags ARRAY<STRUCT<tag STRING>>) PARTITION BY DATE(ts);
CREATE TABLE `~.loaded` (d DATE, n INT64) PARTITION BY _PARTITIONDATE;
CREATE TABLE `~.rates` (d DATE, currency STRING, rate INT64) PARTITION BY d;
CREATE TABLE `~.customers` (customer INT64, name STRING, tier STRING, region INT64, since DATE);
CREATE TABLE `~.regions` (region INT64, title STRING);
CREATE TABLE `~.raw_20260101` (n INT64, event_date STRING);
CREATE TABLE `~.zone_fi` (customer INT64);
CREATE TABLE `~.monthly_202601` (customer INT64);
CREATE TABLE `~.rawer` (n INT64);
CREATE VIEW `~.named` AS SELECT customer, name, title FROM `~.customers` LEFT JOIN `~.regions` USING (region);
CREATE VIEW `~.renamed` AS SELECT customer, UPPER(name) AS name FROM `~.named`;
CREATE VIEW `~.paid` AS SELECT d AS day, amount FROM `~.orders` WHERE amount > 0;
CREATE VIEW `~.recent` AS SELECT customer, name FROM `~.customers` WHERE since > CURRENT_DATE() - 7;
CREATE FUNCTION `~.title_of`(r INT64) AS ((SELECT MAX(title) FROM `~.regions` WHERE region = r));
CREATE FUNCTION `~.week_before`(day DATE) AS (DATE_SUB(day, INTERVAL 7 DAY));
CREATE TABLE FUNCTION `~.orders_of`(a DATE, b DATE) AS (SELECT * FROM `~.orders` WHERE d BETWEEN a - 1 AND b)
"""
IN = "BETWEEN start_date AND end_date"
ORDERS = f"(SELECT * FROM `~.orders` WHERE d {IN})"
JOINED = f"FROM {ORDERS} o LEFT JOIN `~.customers` c ON o.customer = c.customer"
RATED = f"SELECT o.d, rate FROM {ORDERS} o LEFT JOIN %.rates r ON"
SUFFIX = "BETWEEN FORMAT_DATE('%Y%m%d', start_date - 2) AND FORMAT_DATE('%Y%m%d', end_date)"
HELSINKI = {"time_zone": "Europe/Helsinki"}


@pytest.fixture(scope="module")
def space(emulator, tmp_path_factory):
    space = Workspace(emulator, tmp_path_factory.mktemp("inputs"))
    space.query(TABLES)
    yield space
    space.client.delete_dataset(space.dataset, delete_contents=True)


@pytest.fixture(scope="module")
def find(space):
    """The inputs of a SQL file, with `~` for the dataset in what is found too."""

    def find(sql, source="orders", **options):
        flow = {"source": f"~.{source}", "transform": "t.sql", "execution_options": options}
        space.write({"t": sql.replace("%.", f"{space.name}.")}, built=flow)
        project = space.project
        inputs = Discovery(project, "eu").inputs(project.flow("built"))
        return Inputs(**json.loads(json.dumps(vars(inputs), default=str).replace(space.dataset, "~")))

    return find


def tables(inputs):
    return [lookup["table"].removeprefix("~.") for lookup in inputs.lookups]


@pytest.mark.parametrize(
    ("sql", "source", "window"),
    [
        (f"SELECT * FROM `~.orders` WHERE d {IN}", "orders", (0, 0)),
        (f"WITH a AS (SELECT d AS day, id FROM %.orders) SELECT * FROM a WHERE day {IN}", "orders", (0, 0)),
        (
            "SELECT d FROM %.orders WHERE d > start_date - 4 AND d < DATE_ADD(end_date, INTERVAL 3 DAY)",
            "orders",
            (3, 2),
        ),
        ("SELECT d FROM %.orders WHERE d BETWEEN DATE_TRUNC(start_date, MONTH) AND end_date", "orders", (30, 0)),
        ("SELECT d FROM %.orders WHERE d BETWEEN start_date AND LAST_DAY(end_date, WEEK(MONDAY))", "orders", (0, 6)),
        (f"SELECT d FROM %.orders WHERE (d {IN} AND id > 1) OR d + 364 {IN}", "orders", (364, 0)),
        ("SELECT d FROM %.orders WHERE d BETWEEN %.week_before(start_date) AND end_date", "orders", (7, 0)),
        (f"SELECT day FROM %.orders, UNNEST([d + 1]) AS day WHERE day {IN}", "orders", (1, 0)),
        (
            "SELECT d FROM %.orders WHERE d BETWEEN GREATEST(start_date - 6, '2026-11-1') AND end_date",
            "orders",
            (6, 0),
        ),
        (
            "SELECT DATE(_PARTITIONTIME) AS d FROM %.loaded "
            "WHERE _PARTITIONTIME BETWEEN TIMESTAMP(start_date) AND TIMESTAMP(end_date)",
            "loaded",
            (0, 0),
        ),
        ("SELECT d FROM `~.orders_of`(start_date - 1, end_date)", "orders", (2, 0)),
        (f"SELECT day, SUM(amount) AS s FROM `~.paid` GROUP BY 1 HAVING day {IN}", "orders", (0, 0)),
        (
            "WITH p AS (SELECT start_date - 5 AS lo) "
            "SELECT d FROM %.orders WHERE d BETWEEN (SELECT lo FROM p) AND end_date",
            "orders",
            (5, 0),
        ),
        (
            "SELECT day, SUM(amount) AS s FROM UNNEST(GENERATE_DATE_ARRAY(start_date, end_date)) AS day "
            "LEFT JOIN %.orders ON d BETWEEN day - 6 AND day GROUP BY day",
            "orders",
            (6, 0),
        ),
        (
            f"SELECT d, (SELECT SUM(amount) FROM %.orders p WHERE p.d = o.d - 7) AS before FROM {ORDERS} o",
            "orders",
            (7, 0),
        ),
        (f"SELECT DATE(ts) AS d FROM %.hits WHERE DATE(ts) {IN}", "hits", (0, 0)),
        (
            "SELECT DATE(ts) d FROM %.hits WHERE ts >= TIMESTAMP(start_date) AND ts < TIMESTAMP(end_date + 1)",
            "hits",
            (0, 0),
        ),
        (f"SELECT DATE(ts, 'Europe/Helsinki') AS d FROM %.hits WHERE DATE(ts, 'Europe/Helsinki') {IN}", "hits", (0, 0)),
        (f"SELECT DATE(ts, '+02:00') AS d FROM %.hits WHERE DATE(ts, '+02:00') {IN}", "hits", (1, 0)),
        (f"SELECT DATE(ts, '-05:00') AS d FROM %.hits WHERE DATE(ts, '-05:00') {IN}", "hits", (0, 1)),
        (
            f"SELECT d FROM %.loaded WHERE _PARTITIONDATE BETWEEN start_date AND end_date + 2 AND d {IN}",
            "loaded",
            (0, 2),
        ),
        (
            "SELECT {{ bqtools.shard_date() }} AS d FROM {{ source }} WHERE {{ bqtools.shard_filter(1, 2) }}",
            "raw_",
            (1, 2),
        ),
        (f"SELECT n FROM `~.raw_intraday_*` WHERE _TABLE_SUFFIX {SUFFIX}", "raw_", (2, 0)),
        (f"SELECT n FROM `~.raw_20*` WHERE CONCAT('20', _TABLE_SUFFIX) {SUFFIX}", "raw_", (2, 0)),
    ],
)
def test_the_window(find, sql, source, window):
    inputs = find(sql, source, on_rows_outside_range="drop")
    assert (inputs.lookback_days, inputs.lookahead_days) == window
    assert (inputs.sources, inputs.lookups, inputs.unproved, inputs.faults) == ([f"~.{source}"], [], [], [])


@pytest.mark.parametrize(
    ("day", "window"),
    [("DATE(ts, 'Europe/Helsinki')", (0, 0)), ("DATE(ts)", (0, 0)), ("DATE(ts, 'Europe/Helsinki') + 2", (2, 0))],
)
def test_a_time_zone_widens_by_itself(find, day, window):
    inputs = find(f"SELECT {day} AS d FROM %.hits WHERE {day} {IN}", "hits", **HELSINKI)
    assert (inputs.lookback_days, inputs.lookahead_days) == window


def test_a_condition_that_cannot_be_evaluated_proves_nothing(find):
    inputs = find(f"SELECT d FROM %.orders WHERE DATE_ADD(d, INTERVAL id DAY) {IN}")
    assert (inputs.unproved, inputs.faults) == (["~.orders"], [])
    [note] = inputs.notes
    assert "state `lookback_days`" in note
    assert "bqtools verify" in note


@pytest.mark.parametrize(
    ("sql", "sources", "lookups"),
    [
        (
            f"SELECT o.d, rate FROM {ORDERS} o LEFT JOIN %.rates r ON r.d = o.d AND r.currency = o.currency",
            ["rates"],
            [],
        ),
        (f"SELECT d, rate FROM %.orders FULL JOIN %.rates USING (d, currency) WHERE d {IN}", ["rates"], []),
        (f"SELECT * FROM (SELECT d FROM %.orders UNION ALL SELECT DATE(ts) FROM %.hits) WHERE d {IN}", ["hits"], []),
        (f"SELECT d FROM {ORDERS} WHERE d IN (SELECT d FROM %.rates WHERE rate > 1)", ["rates"], []),
        (f"SELECT o.d, rate FROM {ORDERS} o JOIN %.rates r ON r.d = o.due", [], ["rates"]),
        (f"SELECT o.d, rate FROM {ORDERS} o JOIN %.rates r ON r.d <= o.d", [], ["rates"]),
        (f"SELECT o.d, rate FROM {ORDERS} o, %.rates r WHERE r.d = (SELECT MAX(d) FROM %.rates)", [], ["rates"]),
        (
            f"SELECT o.d, rate / (SELECT MAX(rate) FROM %.rates) x FROM {ORDERS} o JOIN %.rates USING (d)",
            ["rates"],
            ["rates"],
        ),
        (f"SELECT d FROM {ORDERS} WHERE id IN (SELECT n FROM `~.raw_*`)", [], ["raw_"]),
        (f"SELECT d FROM {ORDERS} WHERE id IN (SELECT n FROM `~.raw*`)", [], ["raw_20260101", "rawer"]),
        (f"SELECT d FROM {ORDERS}, `{PROJECT}`.%.regions, `%.customers` -- FROM %.rates", [], ["customers", "regions"]),
        (f"SELECT d, tag FROM {ORDERS} o, %.hits h, h.tags WHERE DATE(h.ts) = o.d", ["hits"], []),
        (f"{RATED} r.currency = o.currency WHERE IFNULL(r.d, o.d) = o.d", [], ["rates"]),
        (f"{RATED} r.currency = o.currency WHERE COALESCE(r.d, start_date) {IN}", [], ["rates"]),
        (f"{RATED} r.currency = o.currency WHERE r.d = o.d AND IFNULL(rate, 1) > 0", ["rates"], []),
        (f"{RATED} IFNULL(r.d, o.d) = o.d", ["rates"], []),
        (f"{RATED} r.d = LEAST(o.d, DATE '2026-11-30')", [], ["rates"]),
        (f"{RATED} r.d = GREATEST(o.d, DATE(2026, 12, 1)) - 7", [], ["rates"]),
        (f"SELECT d, %.title_of(id) AS title FROM {ORDERS}", [], ["regions"]),
        (f"SELECT d, name FROM {ORDERS} JOIN %.renamed USING (customer)", [], ["customers", "regions"]),
    ],
)
def test_sources_and_lookups(find, sql, sources, lookups):
    inputs = find(sql)
    assert inputs.sources == sorted(f"~.{name}" for name in ("orders", *sources))
    assert (tables(inputs), inputs.faults, inputs.unproved) == (lookups, [], [])
    assert (inputs.lookback_days, inputs.lookahead_days) == (0, 0)


def test_definitions(find):
    assert find(f"SELECT d, `{{{{ library }}}}.url_path`(currency) AS p {JOINED}").definitions == {}
    found = find(f"SELECT d, `~.title_of`(id) AS t FROM {ORDERS} JOIN `~.renamed` USING (customer)").definitions
    assert found.pop("hashes").keys() == {"~.named", "~.renamed", "~.title_of"}
    assert found == {
        "views": ["~.named", "~.renamed"],
        "functions": ["~.title_of"],
        "names": ["~.customers", "~.named", "~.orders", "~.regions", "~.renamed", "~.title_of"],
    }


def test_a_declared_view_stands_for_the_tables_behind_it(find):
    sql = f"SELECT d, customer, name FROM {ORDERS} LEFT JOIN `~.renamed` USING (customer)"
    [lookup] = find(sql, lookups=["~.renamed"]).lookups
    assert (lookup["table"], lookup["reads"]) == ("~.renamed", ["~.customers", "~.named", "~.regions"])
    assert find(sql, lookups=[{"table": "~.renamed", "on_change": "keep"}]).definitions == {}
    [by_the_clock] = find(sql.replace("renamed", "recent"), lookups=["~.recent"]).lookups
    assert "reads" not in by_the_clock


def test_a_view_that_hides_a_table_is_the_lookup(find, space, observe):
    from local_bigquery.errors import BigQueryError

    """The engine enforces no permissions, so an observer refuses to read the other dataset."""

    def refuse(statement):
        if f"{space.name}_private" in statement.text:
            raise BigQueryError("accessDenied", "Access Denied")

    space.create_dataset(f"{space.dataset}_private", "EU")
    space.query("""
        CREATE TABLE `~_private.people` (customer INT64, name STRING);
        CREATE VIEW `~.authorized` AS SELECT * FROM `~_private.people`""")
    observe(refuse)
    sql = f"SELECT d, name FROM {ORDERS} JOIN `~.authorized` USING (customer)"
    for declared in ([], ["~.authorized"]):
        found = find(sql, lookups=declared).lookups
        assert found == [{"table": "~.authorized", "columns": ["customer", "name"], "fills": ["name"]}]


@pytest.mark.parametrize(
    ("sql", "columns", "fills"),
    [
        (f"SELECT d, UPPER(name) AS who, amount {JOINED}", ["customer", "name"], ["who"]),
        (
            f"WITH c AS (SELECT * FROM %.customers) SELECT d, tier FROM {ORDERS} JOIN c USING (customer)",
            ["customer", "tier"],
            ["tier"],
        ),
        (f"SELECT d, name {JOINED} WHERE region > 0", ["customer", "name", "region"], ["name"]),
        (f"SELECT o.*, name {JOINED}", ["customer", "name"], ["name"]),
        (f"SELECT d, c.* EXCEPT (since, region) {JOINED}", None, None),
        (f"SELECT * FROM {ORDERS} JOIN (SELECT * FROM %.customers) USING (customer)", None, None),
        (f"SELECT d, TO_JSON_STRING(c) AS j {JOINED}", None, None),
        (f"SELECT d, ARRAY(SELECT AS STRUCT * FROM %.customers WHERE region = id) AS a FROM {ORDERS}", None, None),
        (
            f"SELECT d FROM {ORDERS} o WHERE NOT EXISTS (SELECT * FROM %.customers WHERE customer = o.id)",
            ["customer"],
            None,
        ),
        (f"SELECT d, (SELECT COUNT(*) FROM %.customers WHERE tier = currency) AS n FROM {ORDERS}", ["tier"], ["n"]),
        (
            f"SELECT d, name FROM {ORDERS} LEFT JOIN (SELECT * FROM %.customers "
            "QUALIFY ROW_NUMBER() OVER (PARTITION BY customer ORDER BY since) = 1) USING (customer)",
            ["customer", "name", "since"],
            ["name"],
        ),
    ],
)
def test_the_columns_that_are_read_and_filled(find, sql, columns, fills):
    [lookup] = find(sql).lookups
    assert (lookup.get("columns"), lookup.get("fills")) == (columns, fills)


@pytest.mark.parametrize(
    ("sql", "is_safe"),
    [
        (f"SELECT d, o.customer, name {JOINED}", True),
        (
            f"SELECT * EXCEPT (since) FROM %.orders LEFT JOIN %.customers USING (customer) WHERE d {IN} AND amount > 0",
            True,
        ),
        (f"SELECT d, o.customer, name, SUM(amount) AS s {JOINED} AND tier = 'a' GROUP BY ALL", True),
        (
            f"SELECT d, customer, name FROM {ORDERS} LEFT JOIN (SELECT customer, MAX(name) AS name FROM %.customers "
            "WHERE tier = 'a' GROUP BY customer) USING (customer)",
            True,
        ),
        (f"SELECT d, name {JOINED}", False),
        (f"SELECT d, c.customer, name {JOINED}", False),
        (f"SELECT d, o.customer + 1 AS customer, name {JOINED}", False),
        (f"SELECT d, o.customer, name {JOINED} OR c.region = o.id", False),
        (f"SELECT d, o.customer, name {JOINED} WHERE tier = 'a'", False),
        (f"SELECT d, o.customer, name {JOINED.replace('LEFT ', '')}", False),
        (f"SELECT d, o.customer, title {JOINED} JOIN %.regions USING (region)", False),
        (f"SELECT d, o.customer, RANK() OVER (PARTITION BY d ORDER BY since) AS r {JOINED}", False),
        (f"SELECT d, o.customer, name, (SELECT MAX(since) FROM %.customers) AS newest {JOINED}", False),
        (
            f"SELECT d, customer, r FROM {ORDERS} LEFT JOIN "
            "(SELECT customer, RANK() OVER (ORDER BY since) AS r FROM %.customers) USING (customer)",
            False,
        ),
    ],
)
def test_a_key_is_given_only_where_it_is_safe(find, sql, is_safe):
    assert find(sql).lookups[0].get("key") == (["customer"] if is_safe else None)


@pytest.mark.parametrize(
    ("sql", "key", "reason"),
    [
        (f"SELECT d, o.customer, name {JOINED.replace('LEFT ', '')}", "customer", "its INNER JOIN drops rows"),
        (f"SELECT d, o.customer, name {JOINED} WHERE tier = 'a'", "customer", "its WHERE drops rows"),
        (f"SELECT d, id, name {JOINED}", "id", "it has no column id"),
        (f"SELECT d, name {JOINED}", "customer", "the transform gives no column customer"),
        (f"SELECT d, [STRUCT(o.customer, name)] AS items {JOINED}", "items.customer", None),
    ],
)
def test_a_declared_key_that_is_unsafe(find, sql, key, reason):
    problems = find(sql, lookups=[{"table": "~.customers", "key": key}]).problems
    assert [reason in problem for problem in problems] == ([True] if reason else [])


WEEK = "FROM %.orders WHERE d BETWEEN start_date - 6 AND end_date"
ROLLING = "SUM(amount) OVER (ORDER BY UNIX_DATE(d) RANGE BETWEEN {} PRECEDING AND CURRENT ROW) AS s"
MONTH, MONTH_START = "DATE_TRUNC(d, MONTH)", "DATE_TRUNC(start_date, MONTH)"


def summed(over, first, last="end_date", trim=f"d {IN}"):
    read = f"FROM %.orders WHERE d BETWEEN {first} AND {last}"
    return f"SELECT * FROM (SELECT d, SUM(amount) OVER (PARTITION BY {over}) AS s {read}) WHERE {trim}"


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("SELECT d FROM %.orders", "reads all history of ~.orders"),
        ("SELECT d FROM %.orders WHERE d <= end_date", "reads all history"),
        ("SELECT d FROM %.orders WHERE d BETWEEN '2025-06-01' AND end_date", "reads all history"),
        ("SELECT d FROM %.orders WHERE d >= start_date", "reads all later dates"),
        (f"SELECT due FROM %.orders WHERE due {IN}", "reads all history"),
        (f"SELECT d FROM %.orders WHERE d {IN} OR id = 1", "reads all history"),
        (
            f"SELECT * FROM (SELECT d, SUM(amount) OVER (ORDER BY d) s FROM %.orders) WHERE d {IN}",
            "in `SUM(amount) OVER",
        ),
        (f"SELECT id, MIN(d) AS day FROM %.orders GROUP BY id HAVING day {IN}", "in `MIN(d)`"),
        (
            f"SELECT * FROM (SELECT d, SUM(id) OVER (PARTITION BY DATE_TRUNC(d, MONTH)) s FROM %.orders) WHERE d {IN}",
            "reads all history",
        ),
        (f"SELECT d, SUM(id) OVER (PARTITION BY FORMAT_DATE('%Y-%m', d)) AS s FROM {ORDERS}", "takes in rows"),
        (f"SELECT d, SUM(id) OVER (PARTITION BY EXTRACT(YEAR FROM d)) AS s FROM {ORDERS}", "takes in rows"),
        ("SELECT d FROM %.orders WHERE d = end_date", "never uses start_date"),
        (f"SELECT o.d FROM {ORDERS} o, %.rates r WHERE r.d = end_date", "only some of a range's dates of ~.rates"),
        (f"SELECT end_date AS day, id FROM {ORDERS}", "the column day is made from"),
        (f"SELECT d, LAG(amount) OVER (PARTITION BY customer ORDER BY d) AS a FROM {ORDERS}", "`LAG(amount) OVER"),
        (f"SELECT d, SUM(amount) OVER w AS a FROM {ORDERS} WINDOW w AS (PARTITION BY DATE_TRUNC(d, MONTH))", "MONTH"),
        (f"SELECT * FROM {ORDERS} QUALIFY ROW_NUMBER() OVER (PARTITION BY id ORDER BY d) = 1", "`ROW_NUMBER() OVER"),
        (f"SELECT id, MAX(d) AS d FROM {ORDERS} GROUP BY id", "`MAX(d)` takes in rows of other dates"),
        (f"SELECT d, amount / (SELECT SUM(amount) FROM {ORDERS}) AS share FROM {ORDERS}", "`SUM(amount)` takes in"),
        (f"SELECT d FROM {ORDERS} ORDER BY amount LIMIT 10", "`LIMIT 10`"),
        (f"SELECT * FROM (SELECT d, {ROLLING.format(27)} {WEEK}) WHERE d {IN}", "`lookback_days: 27`"),
        (f"SELECT * FROM (SELECT d, {ROLLING.format('UNBOUNDED')} {WEEK}) WHERE d {IN}", "give it a frame"),
        ("SELECT d FROM %.orders WHERE d >= start_date AND d < end_date", "filter on d of ~.orders misses rows"),
        ("SELECT d FROM %.orders WHERE d BETWEEN LEAST(start_date, '2026-11-30') AND end_date", "reads all history"),
        (summed(MONTH, MONTH_START), "`lookback_days: 30` and `lookahead_days: 30`"),
        (summed(f"{MONTH} ORDER BY d DESC", MONTH_START), "set `lookahead_days: 30`,"),
        (summed("DATE_TRUNC(d, YEAR) ORDER BY d", "start_date - 2"), "set `lookback_days: 365`,"),
        (summed("EXTRACT(DAYOFWEEK FROM d)", "start_date"), "takes in rows of other dates"),
        (summed("FORMAT_DATE('%A', d)", "start_date - 6"), "every such weekday"),
        (f"SELECT {MONTH} AS m, SUM(amount) AS s {WEEK} GROUP BY m", "more of its period"),
        (f"{RATED} r.currency = o.currency AND r.d >= o.d AND r.d <= end_date", "asks for more days of ~.rates"),
        (f"{RATED} r.d <= o.d AND r.d >= start_date - 1", "asks for more days of ~.rates"),
        (f"{RATED} r.d = o.d - 7 AND r.d {IN}", "asks for more days of ~.rates"),
        (summed("DIV(UNIX_DATE(d), 14)", "start_date"), "takes in rows of other dates"),
        (f"SELECT d FROM {ORDERS} WHERE d >= CURRENT_DATE() - 9", "only the last days of ~.orders"),
        (
            f"SELECT d FROM {ORDERS} UNION ALL SELECT since FROM %.customers WHERE since {IN}",
            "their own dates from the lookup ~.customers",
        ),
        (f"SELECT d, DATE_DIFF(end_date, d, DAY) AS age FROM {ORDERS}", "the column age is made from"),
        (f"SELECT DISTINCT DATE_TRUNC(d, WEEK) AS w, customer FROM {ORDERS}", "dates outside the range"),
        (f"SELECT d, {ROLLING.format(6)} {WEEK}", "dates outside the range"),
        (
            f"SELECT d FROM {ORDERS} WHERE id NOT IN "
            "(SELECT id FROM %.orders WHERE d BETWEEN start_date - 30 AND start_date - 1)",
            "tie that read to the row's own date",
        ),
    ],
)
def test_faults(find, sql, fault):
    assert fault in find(sql).faults[0]


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT * FROM (SELECT d, {ROLLING.format(6)} {WEEK}) WHERE d {IN}",
        f"SELECT d, {ROLLING.format(6)} {WEEK} QUALIFY d {IN}",
        f"SELECT * FROM (SELECT d, RANK() OVER (PARTITION BY d ORDER BY id) AS r FROM %.orders) WHERE d {IN}",
        f"SELECT d, SUM(SUM(amount)) OVER (PARTITION BY FORMAT_DATE('%F', d)) AS s FROM {ORDERS} GROUP BY d, id",
        f"SELECT DISTINCT d, customer FROM {ORDERS}",
        f"{RATED} r.d BETWEEN o.d AND o.d + 7 AND r.d BETWEEN start_date AND end_date + 7",
        f"{RATED} r.d = DATE_TRUNC(o.d, MONTH) AND r.d BETWEEN {MONTH_START} AND end_date",
        f"SELECT d FROM {ORDERS} JOIN UNNEST(GENERATE_TIMESTAMP_ARRAY(TIMESTAMP(start_date), TIMESTAMP(end_date), "
        "INTERVAL 1 DAY)) AS t ON DATE(t) = d",
        f"SELECT o.d FROM {ORDERS} o JOIN %.rates r ON r.d = o.d AND r.d {IN}",
        summed(f"{MONTH} ORDER BY d", MONTH_START),
        summed(MONTH, MONTH_START, "LAST_DAY(end_date)"),
        summed("DATE_TRUNC(d, ISOYEAR) ORDER BY d", "DATE_TRUNC(start_date, ISOYEAR)"),
        summed(
            "DATE_TRUNC(DATE_SUB(d, INTERVAL 3 MONTH), YEAR) ORDER BY d",
            "DATE_ADD(DATE_TRUNC(DATE_SUB(start_date, INTERVAL 3 MONTH), YEAR), INTERVAL 3 MONTH)",
        ),
        f"SELECT DATE_TRUNC(d, WEEK) AS w, SUM(amount) AS s FROM %.orders WHERE d {IN} + 6 GROUP BY w HAVING w {IN}",
        "SELECT d + 1 AS d FROM %.orders WHERE d >= start_date - 1 AND d < end_date",
        summed(MONTH, MONTH_START, trim=f"d {IN} AND d = LAST_DAY(d)"),
        summed("EXTRACT(DAYOFWEEK FROM d) ORDER BY UNIX_DATE(d) RANGE 6 PRECEDING", "start_date - 6"),
        summed("DATE_TRUNC(d, WEEK), EXTRACT(DAYOFWEEK FROM d)", "start_date"),
        f"SELECT {MONTH} AS m, SUM(amount) AS s FROM %.orders WHERE {MONTH} {IN} GROUP BY m",
        "SELECT due, SUM(amount) AS s FROM %.orders WHERE {{ bqtools.in_window('due', 'd') }} GROUP BY due",
        f"SELECT d, (SELECT MAX(since) FROM %.customers) AS m, (SELECT name FROM %.customers LIMIT 1) n FROM {ORDERS}",
        f"SELECT d, (SELECT SUM(x) FROM UNNEST([id, amount]) AS x) AS s FROM {ORDERS}",
        f"SELECT d, (SELECT SUM(amount) FROM {ORDERS} p WHERE p.d = o.d) AS s FROM {ORDERS} o",
        f"SELECT d FROM {ORDERS} WHERE id IN (SELECT DISTINCT id FROM {ORDERS})",
        f"SELECT ANY_VALUE(d) d, SUM(x) s FROM (SELECT *, ROW_NUMBER() OVER () r FROM {ORDERS}), "
        "UNNEST([1, 2]) x GROUP BY r",
        f"SELECT d, SUM(n) n FROM (SELECT d, id n FROM {ORDERS} "
        f"UNION ALL SELECT d, rate FROM %.rates WHERE d {IN}) GROUP BY d",
        "SELECT * FROM (SELECT d, currency, amount FROM %.orders) "
        f"PIVOT (SUM(amount) FOR currency IN ('a')) WHERE d {IN}",
        "SELECT PARSE_DATE('%Y%m%d', event_date) AS d, COUNT(*) AS n FROM `~.raw_*` "
        "WHERE {{ bqtools.shard_filter() }} GROUP BY d",
    ],
)
def test_sound_sql_has_no_fault(find, sql):
    inputs = find(sql)
    assert inputs.faults == []
    assert len(inputs.notes) == ("PIVOT" in sql)


@pytest.mark.parametrize("options", [{}, {"batch_days": 1}])
def test_a_filter_that_ends_at_midnight(find, options):
    sql = "SELECT DATE(ts) AS d FROM %.hits WHERE ts BETWEEN TIMESTAMP(start_date) AND TIMESTAMP(end_date)"
    [fault] = find(sql, "hits", **options).faults
    assert "`< TIMESTAMP(end_date + 1)`" in fault


def test_a_checked_local_day_is_not_refused(find):
    local = """ "DATE(ts, 'Asia/Tokyo')" """
    sql = f"SELECT DATE(ts, 'Asia/Tokyo') AS d FROM %.hits WHERE {{{{ bqtools.in_window({local}, 'DATE(ts)') }}}}"
    assert find(sql, "hits").faults == []
    assert find(sql, "hits", lookback_days=1).faults == []
    assert "misses rows" in find(f"{sql.partition('{')[0]} DATE(ts) {IN} AND DATE(ts, '+09:00') {IN}", "hits").faults[0]


def test_a_local_day_over_shards_needs_a_window(find):
    day = "DATE(TIMESTAMP_SECONDS(n), 'Asia/Tokyo')"
    read = f"SELECT {day} AS d FROM `~.raw_*` WHERE"
    both = f"{read} _TABLE_SUFFIX {SUFFIX.replace(' - 2', '')} AND {day} {IN}"
    [fault] = find(both, "raw_").faults
    assert "`in_window`" in fault
    assert find(both, "raw_", lookback_days=0).faults == []
    assert find(f"{read} _TABLE_SUFFIX {SUFFIX} AND {day} {IN}", "raw_").faults == []
    assert find(f'{read} {{{{ bqtools.in_window("{day}") }}}}', "raw_").faults == []


@pytest.mark.parametrize(
    ("prefix", "condition"),
    [
        ("zone_", "z.customer = o.customer"),
        ("monthly_", "_TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m', start_date) AND FORMAT_DATE('%Y%m', end_date)"),
    ],
)
def test_a_wildcard_over_other_tables_than_days_is_a_lookup(find, space, prefix, condition):
    inputs = find(f"SELECT d FROM {ORDERS} o JOIN `~.{prefix}*` z ON {condition}")
    assert (tables(inputs), inputs.sources, inputs.faults) == ([prefix], ["~.orders"], [])

    def problems(lookup):
        find(ORDERS, lookups=[lookup])
        draft = Draft.of(space.project, space.project.flow("built"))
        check_inputs(Probe(space.client, {}), draft)
        return draft.plan.problems

    assert problems(f"~.{prefix}") == []
    assert "no table's name starts with" in problems(f"~.no_{prefix}")[0]


def test_a_join_of_two_ranges_on_no_date_is_refused_unless_vouched_for(find):
    sql = f"{RATED} r.currency = o.currency AND r.d {IN}"
    [fault] = find(sql).faults
    assert "it cuts ~.orders and ~.rates to the range and joins them on no date" in fault
    assert find(sql, lookback_days=0).caveats == []


@pytest.mark.parametrize(
    ("sql", "doubt"),
    [
        (f"SELECT * FROM (SELECT d, LAG(amount) OVER (PARTITION BY id ORDER BY d) a {WEEK}) WHERE d {IN}", "`LAG("),
        (f"SELECT * FROM (SELECT id, MIN(d) AS day {WEEK} GROUP BY id) WHERE day {IN}", "`MIN(d)` is right only if"),
        (f"SELECT due FROM %.orders WHERE d BETWEEN start_date AND end_date + 3 AND due {IN}", "`in_window`"),
        (summed("DIV(UNIX_DATE(d), 14)", "start_date - 2"), "is right only if"),
    ],
)
def test_what_only_the_data_can_tell_is_a_caveat(find, sql, doubt):
    inputs = find(sql)
    [caveat] = inputs.caveats
    assert (inputs.faults, doubt in caveat) == ([], True)


@pytest.mark.parametrize(
    ("sql", "source", "spreads"),
    [
        (f"SELECT * FROM (SELECT d, {ROLLING.format(6)} {WEEK}) WHERE d {IN}", "orders", False),
        (f"{RATED} r.d = DATE_TRUNC(o.d, MONTH)", "orders", False),
        ("SELECT {{ bqtools.shard_date() }} AS d FROM `~.raw_*` WHERE {{ bqtools.shard_filter(1) }}", "raw_", False),
        (f"SELECT d + 1 AS day FROM %.orders WHERE d + 1 {IN}", "orders", True),
        (f"SELECT DATE(ts, '+02:00') AS d FROM %.hits WHERE DATE(ts, '+02:00') {IN}", "hits", True),
    ],
)
def test_whether_days_after_the_source_can_have_rows(find, sql, source, spreads):
    assert find(sql, source).spreads_forward == spreads


def test_the_ways_out_of_reading_all_history(find):
    by_another_column = f"SELECT due FROM %.orders WHERE due {IN}"
    vouched = find(by_another_column, lookahead_days=3)
    assert (vouched.faults, vouched.unproved) == ([], ["~.orders"])
    total = f"SELECT * FROM (SELECT d, SUM(amount) OVER (ORDER BY d) AS s FROM %.orders) WHERE d {IN}"
    assert find(total, lookback_days=3).faults
    whole = find(total, lookups=["~.orders"])
    assert (whole.faults, tables(whole)) == ([], ["orders"])
    assert find("SELECT since FROM %.customers", "customers", execution_mode="date_range").faults == []
    assert find("SELECT d FROM %.orders WHERE d = end_date", batch_days=1).faults == []


def test_sql_that_does_not_parse_loses_no_input(find):
    inputs = find(f"SELECT WITH(a AS %.title_of(id), a) AS t FROM {ORDERS}, %.rates, `~.raw_*` JOIN `~.named` ON TRUE")
    assert inputs.lookups == [{"table": f"~.{name}"} for name in ("customers", "rates", "raw_", "regions")]
    assert (inputs.unproved, inputs.faults) == (["~.orders"], [])
    assert (inputs.definitions["views"], inputs.definitions["functions"]) == (["~.named"], ["~.title_of"])
    assert "was not understood" in inputs.notes[0]


def test_the_clock_and_metadata_are_noted(find):
    inputs = find(f"SELECT d, CURRENT_DATE AS today FROM {ORDERS}, `~.INFORMATION_SCHEMA.TABLES`")
    assert "no run will notice a change in ~.INFORMATION_SCHEMA.TABLES" in inputs.notes[0]
    assert "it calls CURRENT_DATE" in inputs.notes[1]


@pytest.mark.parametrize(
    ("before", "fault"),
    [
        ("day = start_date - 1", None),
        ("day BETWEEN start_date - 2 AND start_date - 1", None),
        ("day = start_date - 7", "or set `previous_days: 7`"),
        ("day < start_date", "more of its own destination than the 2 days before"),
        ("day BETWEEN start_date - 1 AND end_date", "more of its own destination"),
    ],
)
def test_a_transform_reads_only_its_previous_days(find, before, fault):
    sql = f"""SELECT start_date AS day, SUM(amount) AS amount FROM (
      SELECT amount FROM %.orders WHERE d = start_date UNION ALL SELECT amount FROM %.built WHERE {before})"""
    inputs = find(sql, previous_days=2)
    assert [fault in each for each in inputs.faults] == ([True] if fault else [])
    assert (inputs.sources, inputs.lookups, inputs.notes) == (["~.orders"], [], [])
