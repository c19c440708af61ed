"""Runs over wildcards whose newest table is not like the shards that are read."""

from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest

from tests.sql_templates.library.whole.support import Totals
from tests.support.flows import Flow, day, found, observing

pytestmark = pytest.mark.slow

IN_RANGE = "_TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', start_date) AND FORMAT_DATE('%Y%m%d', end_date)"


class Shop(Flow):
    """Shards of one row. Today's have a `coupon` and a `basket.lines.colour`, which old ones lack."""

    def write(self, number, columns, kind="", layout=""):
        select = f"SELECT DATE '{day(number)}' AS day, {columns}"
        self.bq.query(f"CREATE OR REPLACE TABLE `{self.shard(number, kind)}` {layout} AS {select}")
        return self

    def new(self, *numbers, kind=""):
        for number in numbers:
            basket = f"STRUCT([STRUCT('red' AS colour, {number} AS size)] AS lines) AS basket"
            self.write(number, f"{number} AS n, 'c{number}' AS coupon, {basket}", kind)
        return self

    def old(self, number, kind="", n=None, layout=""):
        basket = f"STRUCT([STRUCT({number} AS size)] AS lines) AS basket"
        return self.write(number, f"{n or number} AS n, {basket}", kind, layout)

    def reads(self, select):
        self.function(self.transform, select.format(shards=f"`{self.source}*`", in_range=IN_RANGE))
        self._is_defined = True
        return self

    def stored(self, columns="n, coupon, basket.lines[OFFSET(0)].colour, basket.lines[OFFSET(0)].size"):
        rows = self.bq.query(f"SELECT {columns} FROM `{self.destination}` ORDER BY day")
        return [tuple(row.values()) for row in rows]

    def copies(self):
        names = (routine.routine_id for routine in self.bq.client.list_routines(self.bq.dataset))
        return sorted(name for name in names if name.startswith("bqtools_mended_"))


def new(*numbers):
    return [(number, f"c{number}", "red", number) for number in numbers]


def old(number):
    return [(number, None, None, number)]


@pytest.fixture
def shop(bq):
    return Shop(bq).new(11, 12).reads("SELECT * FROM {shards} WHERE {in_range}")


def test_a_restored_shard_takes_no_field_from_select_star(shop):
    shop.old(2).run()
    assert shop.stored() == old(2) + new(11, 12)
    assert [field.name for field in shop.table().schema] == ["day", "n", "coupon", "basket"]

    shop.new(13).old(3).run("full", table={"clustering_column_list": ["n"]})
    assert shop.stored() == old(2) + old(3) + new(11, 12, 13)
    assert shop.run()["status"] == "idle"


def test_the_latest_shard_in_an_old_format_takes_nothing_from_earlier_dates(shop):
    shop.old(13).run()
    assert shop.stored() == new(11, 12) + old(13)


@pytest.mark.parametrize(
    "select",
    [
        "SELECT DISTINCT * EXCEPT (day), MIN(day) OVER (PARTITION BY n) AS day FROM {shards} WHERE {in_range}",
        "SELECT s.* REPLACE (n * 1 AS n) -- it's * FROM x\nFROM {shards} s WHERE s.{in_range}",
        """WITH kept AS (SELECT *, _TABLE_SUFFIX FROM {shards})
        SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, n, coupon, basket FROM kept WHERE {in_range}""",
    ],
    ids=["except", "alias", "suffix"],
)
def test_the_sql_keeps_its_meaning(shop, select):
    shop.reads(select).old(2).run()
    assert shop.stored() == old(2) + new(11, 12)
    assert {field.name for field in shop.table().schema} == {"day", "n", "coupon", "basket"}


def test_a_function_keeps_its_own_arguments_and_result_type(bq, shop):
    bq.query(f"""
        CREATE OR REPLACE TABLE FUNCTION `{shop.transform}`(since DATE, until DATE)
        RETURNS TABLE<day DATE, n FLOAT64, coupon STRING> AS
        SELECT day, n, coupon FROM `{bq.dataset}`.`src_*`
        WHERE PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) BETWEEN since AND until""")
    shop.old(2).run()
    assert shop.stored("TYPEOF(n), coupon") == [("FLOAT64", None), ("FLOAT64", "c11"), ("FLOAT64", "c12")]


def test_another_type_is_converted_if_no_value_changes_and_fails_its_own_date_otherwise(shop):
    shop.old(2, n="'2'").old(3, n="3.5")
    with pytest.raises(BadRequest, match="src_20240103 have n as FLOAT64"):
        shop.run()
    assert shop.stored() == old(2) + new(11, 12)


@pytest.mark.parametrize(
    "sibling",
    [
        "TABLE `{}refunds_20240112` AS SELECT 'late' AS n, 'gone' AS reason",
        "VIEW `{}latest` AS SELECT 1 AS n",
        "TABLE `{}archive` PARTITION BY day OPTIONS (require_partition_filter = TRUE) AS SELECT CURRENT_DATE() AS day",
    ],
    ids=["table", "view", "partitioned"],
)
def test_a_sibling_that_appears_fails_neither_the_transform_nor_an_assertion(bq, shop, sibling):
    strays = f"SELECT day FROM `{shop.source}*` WHERE {IN_RANGE} AND coupon IS NULL"
    shop.carry({"assertions": [shop.function(bq.id("no_coupon"), strays)]})
    shop.new(13)
    bq.query(f"CREATE {sibling.format(shop.source)}")
    shop.run()
    assert shop.stored() == new(11, 12, 13)
    assert [field.name for field in shop.table().schema] == ["day", "n", "coupon", "basket"]


def test_a_table_that_the_sql_reads_on_purpose_stays_in(bq, shop):
    shop.reads(f"SELECT * FROM {{shards}} WHERE {IN_RANGE.replace('_TABLE_SUFFIX', 'RIGHT(_TABLE_SUFFIX, 8)')}")
    shop.old(12, kind="outlet", n=99).run()
    assert sorted(shop.stored("n, coupon")) == [(11, "c11"), (12, "c12"), (99, None)]


def test_a_kind_that_dies_out_leaves_its_wildcard_empty(shop):
    shop.new(13, kind="intraday")
    streamed = f"SELECT * FROM `{shop.source}intraday_*` WHERE {IN_RANGE}"
    shop.reads(f"SELECT * FROM {{shards}} WHERE {{in_range}} UNION ALL {streamed}").run()
    shop.new(13).drop(13, kind="intraday").new(14).run()
    assert shop.stored() == new(11, 12, 13, 14)


def test_a_mended_run_reads_only_the_shards_of_its_dates(engine, shop):
    shop.new(21, 35).run()
    shop.new(36).old(2)
    with engine.meter.record() as bills:
        shop.run()
    scans = [scan for bill in bills for scan in bill.scans if scan.table.startswith(shop.source) and scan.bytes]
    read = {scan.table.rstrip("*") + part for scan in scans for part in scan.parts}
    assert read == {shop.shard(2), shop.shard(36)}


def test_a_field_that_the_sql_does_not_use_needs_no_copy(shop):
    shop.reads("SELECT day, n FROM {shards} WHERE {in_range}").old(2).run()
    assert (shop.rows(), shop.copies()) == ({2: [2], 11: [11], 12: [12]}, [])


def test_shards_that_are_alike_are_told_apart_from_others_for_nothing(engine, shop):
    shop.run()
    shop.new(13, 11)
    with engine.meter.record() as bills:
        shop.run()
    assert not [bill for bill in bills if "COLUMN_FIELD_PATHS" in bill.text]
    assert sum(bill.billed() for bill in bills if "TYPEOF" in bill.text and "src_" in bill.text) == 0


def test_a_new_copy_removes_the_old_ones(engine, shop):
    shop.old(2).run()
    [first] = shop.copies()
    engine.set_clock(datetime.now(UTC) + timedelta(days=3))
    shop.old(25, n="'25'").new(26).old(3).run()
    [second] = shop.copies()
    assert second != first


@pytest.mark.parametrize("way", ["whole rows", "view"])
def test_what_cannot_be_mended_is_refused_with_the_fix_and_goes_on_after_it(bq, shop, way):
    if way == "view":
        bq.query(f"CREATE VIEW `{bq.id('all_days')}` AS SELECT *, _TABLE_SUFFIX AS suffix FROM `{shop.source}*`")
        shards = f"`{bq.id('all_days')}` AS t WHERE {IN_RANGE.replace('_TABLE_SUFFIX', 'suffix')}"
    else:
        shards = "{shards} AS t WHERE {in_range}"
    shop.reads(f"SELECT day, JSON_VALUE(TO_JSON_STRING(t), '$.coupon') AS coupon FROM {shards}").run()
    shop.new(13).old(2)
    with pytest.raises(BadRequest, match=r"src_20240102 was created last.* Create src_20240113 again"):
        shop.run()
    assert "wildcard" in found(shop.log()[-1])
    assert shop.stored("coupon") == [("c11",), ("c12",)]

    shop.new(13).run()
    assert shop.stored("coupon") == [(None,), ("c11",), ("c12",), ("c13",)]


def test_a_shard_that_is_restored_during_a_run_makes_the_later_batches_due(engine, shop):
    shop.reads("SELECT day, JSON_VALUE(TO_JSON(basket), '$.lines[0].colour') AS colour FROM {shards} WHERE {in_range}")
    shop.new(13)
    commits = []

    def restore(step):
        if step.kind == "transaction" and step.text.startswith("COMMIT"):
            commits.append(step)
        if step.kind == "expression" and "batch_sql" in step.text and len(commits) == 2:
            commits.append(step)
            shop.old(2)

    with observing(engine, restore):
        result = shop.run(batch_days=1)
    assert shop.stored("colour") == [("red",), ("red",), (None,)]
    assert found(result)["wildcard_changed"] == [12, 13]
    shop.run()
    assert shop.stored("colour") == [(None,), ("red",), ("red",), ("red",)]


COUPONS = "SELECT n, JSON_VALUE(TO_JSON(basket), '$.lines[0].colour') AS colour FROM `~.src_*`"


def whole_table(bq, select=COUPONS):
    totals = Totals(bq, select)
    totals.options = {"lookups": [bq.id("src_")]}
    return totals


def test_a_restored_shard_takes_no_field_from_a_whole_table(bq, shop):
    totals = whole_table(bq)
    totals.run()
    shop.old(2)

    assert totals.run()["status"] == "ok"
    assert totals.rows("n > 2") == [(11, "red"), (12, "red")]
    assert totals.rows("n = 2") == [(2, None)]
    assert totals.run()["status"] == "idle"


def test_a_whole_table_that_cannot_be_mended_keeps_its_rows_until_the_next_shard(bq, shop):
    totals = whole_table(bq, "SELECT n, JSON_VALUE(TO_JSON_STRING(t), '$.coupon') AS coupon FROM `~.src_*` AS t")
    totals.run()
    shop.old(2)
    with pytest.raises(BadRequest, match="src_20240102 was created last"):
        totals.run()
    assert totals.rows() == [(11, "c11"), (12, "c12")]

    shop.new(13)
    totals.run()
    assert totals.rows() == [(2, None), (11, "c11"), (12, "c12"), (13, "c13")]


@pytest.mark.parametrize(("prefix", "count"), [("src_", 3), ("baskets_", 1)], ids=["also the source", "another prefix"])
def test_a_restored_shard_takes_no_field_from_a_sharded_lookup(bq, shop, prefix, count):
    lookup = Shop(bq)
    lookup.source = bq.id(prefix)
    lookup.new(10)
    colours = f"SELECT COUNT(JSON_VALUE(TO_JSON(basket), '$.lines[0].colour')) FROM `{lookup.source}*`"
    shop.reads(f"SELECT day, ({colours}) AS colours FROM {{shards}} WHERE {{in_range}} AND n > 10")
    lookup.old(2)

    shop.run(lookups=[lookup.source])
    assert shop.stored("colours") == [(count,), (count,)]


def test_a_dated_backup_does_not_set_the_schema_of_tables_that_are_no_shards(bq):
    bq.query(f"CREATE TABLE `{bq.id('src_20240101')}` AS SELECT 1 AS n")
    bq.query(f"CREATE TABLE `{bq.id('src_fi')}` AS SELECT 2 AS n, 'EUR' AS currency")
    totals = whole_table(bq, "SELECT * FROM `~.src_*`")

    totals.run()
    assert totals.rows() == [(1, None), (2, "EUR")]
