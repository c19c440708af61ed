from types import SimpleNamespace

import pytest

from bqtools.deploy.inputs.catalog import Function, Table
from bqtools.deploy.inputs.reader import Reader
from bqtools.deploy.inputs.recent import recent_days
from bqtools.sql import ResourceId

COLUMNS = {"paid_at": "TIMESTAMP", "due": "DATE", "n": "INT64"}
ORDERS = Table(ResourceId("acme-data", "raw", "orders"), "table", COLUMNS, True, True, "paid_at")
LAST_30 = "DATE(paid_at) >= CURRENT_DATE() - 30"


@pytest.mark.parametrize(
    ("sql", "days"),
    [
        (f"SELECT n FROM raw.orders WHERE n > 0 AND {LAST_30}", 30),
        ("SELECT n FROM raw.orders WHERE paid_at > TIMESTAMP_SUB(CURRENT_TIMESTAMP(), INTERVAL 36 HOUR)", 2),
        ("SELECT n FROM raw.orders WHERE DATE_ADD(CURRENT_DATE('UTC'), INTERVAL -2 WEEK) <= DATE(paid_at)", 14),
        ("SELECT n FROM raw.orders WHERE DATE(paid_at) BETWEEN DATE_TRUNC(CURRENT_DATE, MONTH) AND CURRENT_DATE", 31),
        ("SELECT SUM(n) FROM (SELECT n, DATE(paid_at) AS day FROM raw.orders) WHERE day = CURRENT_DATE() - 1", 1),
        (f"SELECT SUM(n), SUM(IF({LAST_30}, n, 0)) FROM raw.orders", None),
        (f"SELECT n FROM raw.orders WHERE n > 0 OR {LAST_30}", None),
        (f"SELECT n - (SELECT AVG(n) FROM raw.orders) FROM raw.orders WHERE {LAST_30}", None),
        (f"SELECT n FROM (SELECT paid_at, SUM(n) OVER () AS n FROM raw.orders) WHERE {LAST_30}", None),
        (f"SELECT n FROM (SELECT MAX(paid_at) AS paid_at, SUM(n) AS n FROM raw.orders) WHERE {LAST_30}", None),
        ("SELECT n FROM raw.orders WHERE DATE(paid_at) <= CURRENT_DATE() - 30", None),
        ("SELECT n FROM raw.orders WHERE DATE(paid_at) >= '2026-01-01'", None),
        ("SELECT n FROM raw.orders WHERE due >= CURRENT_DATE() - 30", None),
    ],
)
def test_only_a_filter_on_every_read_limits_the_days(sql, days):
    catalog = SimpleNamespace(table=lambda _: ORDERS)
    reading = Reader(catalog, lambda _: ORDERS, {}, (), ()).read(Function(ORDERS.id.sibling("transform"), sql=sql))
    assert reading.unparsed == []
    assert recent_days(reading, reading.scans) == days
