import pytest

pytestmark = pytest.mark.slow


def modified(space):
    return {table.table_id: space.client.get_table(table).modified for table in space.client.list_tables(space.dataset)}


def test_it_exits_with_the_dates_and_a_row_and_writes_nothing(space):
    space.shard(1, 1)
    space.shard(2, 5)
    space.deploy(orders={})
    space.cli("run")
    assert "orders: equal; compared 2 dates" in space.cli("verify orders").stdout

    space.query("UPDATE `~.orders` SET n = 7 WHERE n = 1")
    before = modified(space)
    stale = space.cli("verify orders", exit_code=1).stdout
    assert "stale: 2026-01-01. " in stale
    assert 'in the table: {"day":"2026-01-01","n":7}' in stale
    [result] = space.json("verify orders --ignore-column n")
    assert (result["status"], result["left_out"]) == ("equal", {"n": "ignored"})
    assert modified(space) == before

    space.query("""CREATE OR REPLACE TABLE FUNCTION `~.orders_transform`(start_date DATE, end_date DATE) AS
        SELECT day, SUM(n) OVER (ORDER BY day) AS n
        FROM (SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, n FROM `~.raw_*`)
        WHERE day BETWEEN start_date AND end_date""")
    ranged = space.cli("verify orders --days 1 --sample 0", exit_code=1).stdout
    assert "range_dependent: 2026-01-02. " in ranged
    assert 'in the wider range: {"day":"2026-01-02","n":6}' in ranged


@pytest.mark.billed
def test_the_price_comes_first_and_both_caps_hold(space, monkeypatch):
    space.shard(1, 1, 2)
    space.deploy(orders={})
    space.cli("run")
    monkeypatch.setattr(space.engine.meter, "scale", {f"{space.dataset}.raw_*": 2**26})

    price = "1 date, reading about 2.0 GiB ($0.01), or up to 5.0 GiB ($0.03) if rows differ"
    assert f"would compare {price}" in space.cli("verify --dry-run").stdout
    capped = space.cli("verify --max-gb-billed 0.5", exit_code=1).stderr
    assert capped.index(price) < capped.index("bytes billed")
    assert "over max_source_gb" in space.cli("verify --max-source-gb 0.00000001", exit_code=1).stderr


def test_a_function_given_by_id_gets_the_options_of_its_flow(space):
    space.shard(1, 1)
    space.shard(2, 2)
    space.query("""CREATE TABLE FUNCTION `~.mine`(start_date DATE, end_date DATE) AS
        SELECT day, n FROM (SELECT PARSE_DATE('%Y%m%d', _TABLE_SUFFIX) AS day, n FROM `~.raw_*`
        WHERE _TABLE_SUFFIX BETWEEN FORMAT_DATE('%Y%m%d', start_date) AND FORMAT_DATE('%Y%m%d', end_date))""")
    options = {"earliest_date": "2026-01-02", "execution_mode": "date_range", "start_date": "2026-01-01"}
    space.deploy(orders={"transform": "~.mine", "execution_options": options})
    space.cli("run")
    [result] = space.project.verify()
    assert (result.status, [str(each.date) for each in result.dates]) == ("equal", ["2026-01-02"])

    space.write(undeployed={})
    assert "run `bqtools deploy`" in space.cli("verify", exit_code=1).stderr
