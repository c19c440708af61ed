"""The whole chain: any batching gives the same rows, incremental equals full, and the totals reconcile."""

import random
from collections import Counter
from datetime import date, timedelta

import pyarrow.parquet
import pytest

from bqtools.ga4.items import Ga4Items
from bqtools.ga4.sessions import Ga4Sessions
from bqtools.ga4.transactions import Ga4Transactions
from bqtools.library.routines import render_library
from bqtools.transform import FlowContext, transform_routines
from tests.ga4.chain import FIRST, LAST, Chain, at, by_day, day_of, unordered
from tests.ga4.export import event, load_shards
from tests.support.sample import load_sample
from tests.support.zetasql.evaluate import evaluate

# Short windows, so that a few days of data reach past every edge.
MODELS = {
    "sessions": Ga4Sessions(attribution_days=2),
    "transactions": Ga4Transactions(window_days=2),
    "items": Ga4Items(),
}
DAYS = 10


def tangle(count, seed=1):
    """Few users, sessions, transactions and times: ids span many days, with gaps, and events tie."""
    pick = random.Random(seed).choice
    sources = [{"manual_source": name, "manual_medium": "referral"} for name in "abc"]
    return [
        event(
            at(pick(range(1, DAYS + 1)), pick(["00:01", "23:59"])),
            pick(["page_view", "page_view", "select_item", "purchase", "refund"]),
            pick(["u1", "u2", "u3", "u4", "u5", None]),
            pick([1, 2, 3]),
            {"page_location": f"https://shop.example/{n}" + pick(["?gclid=x", "?utm_source=a%20b", *[""] * 20])},
            collected_traffic_source=pick([*sources, *[None] * 20]),
            ecommerce={"transaction_id": pick([*"ABCDEFGH", None]), "purchase_revenue": n / 10, "refund_value": 0.1},
            items=[{"item_id": "i", "item_list_name": pick("XYZ")}],
        )
        for n in range(count)
    ]


def build(bq, **options):
    chain = Chain(bq, **options)
    for name, model in MODELS.items():
        chain.add(name, model)
    return chain


REWRITTEN = [row for row in tangle(150, seed=2) if row["event_date"] == "20260102"]
# Day 8 of each model changes if the oldest day of its window is not read.
EDGES = [
    *(event(at(day), user="edge") for day in (4, 5)),
    event(at(6), user="edge", params={"page_location": "https://shop.example/?gclid=x"}),
    event(at(7), "select_item", "edge", 2, items=[{"item_id": "i", "item_list_name": "X"}]),
    event(at(8), "view_item", "edge", 2, items=[{"item_id": "i"}]),
    *(
        event(at(day), name, None, ecommerce={"transaction_id": "edge"})
        for day, name in [(4, "purchase"), (6, "purchase"), (8, "refund")]
    ),
    event(at(8), user="edge", session=3),
]
EXPORT = by_day(tangle(150) + EDGES)
SHARDS = EXPORT | {"20260102": REWRITTEN}


@pytest.fixture(scope="module")
def chain(module_bq):
    """Built at once from the export as it ends up."""
    load_shards(module_bq, SHARDS)
    return build(module_bq)


@pytest.fixture(scope="module")
def flows(open_sandbox):
    """Built by run_flow, and run again after Google has rewritten an old shard."""
    with open_sandbox() as bq:
        load_shards(bq, EXPORT)
        flows = build(bq, flows=True)
        flows.before = {name: table(bq, flows.steps[name]) for name in MODELS}
        load_shards(bq, {"20260102": REWRITTEN})
        flows.rebuilt = flows.run()
        yield flows


def table(bq, step):
    return bq.query(f"SELECT * FROM `{step.destination}`")


@pytest.mark.parametrize(
    ("name", "model"),
    [
        *MODELS.items(),
        ("sessions", Ga4Sessions(attribution_days=0, buffer_days=2, key_events=[])),
        ("sessions", Ga4Sessions(attribution_days=1, buffer_days=0)),
    ],
)
@pytest.mark.slow
def test_a_date_depends_only_on_its_declared_window(module_bq, chain, name, model):
    """Days built one by one, from a shuffled source that holds only their window, equal the days built at once."""
    step = chain.steps[name]
    transform = model.compile(FlowContext(module_bq.library, chain.table, step.destination)).pinned(module_bq.library)
    window = {"lookahead_days": 0} | transform.execution_options
    partition = transform.destination_table_options["partition_expression"]
    sql = transform.sql.replace("start_date", "@first").replace("end_date", "@last")
    whole = module_bq.query(sql, first=FIRST, last=LAST)
    for day in (date(2026, 1, 6), date(2026, 1, 8)):
        first, last = day - timedelta(window["lookback_days"]), day + timedelta(window["lookahead_days"])
        source = f"(SELECT * FROM `{step.source}` WHERE event_date BETWEEN '{first}' AND '{last}' ORDER BY RAND())"
        rows = module_bq.query(sql.replace(f"`{step.source}`", source), first=day, last=day)
        assert rows
        assert unordered(rows) == unordered(row for row in whole if row[partition] == day)


@pytest.mark.slow
def test_the_attribution_window_reads_only_narrow_columns(engine, module_bq, chain):
    day = date(2026, 1, 8)
    with engine.meter.record() as bills:
        module_bq.query(chain.steps["sessions"].select(day, day))
    [bill] = bills
    earlier = [scan for scan in bill.scans if min(scan.parts) < "20260108"]
    assert {scan.table for scan in bill.scans} == {module_bq.id("bqtools_sessions_days")}
    assert {column.partition(".")[0] for scan in earlier for column in scan.columns} == {
        "event_date",
        "user_pseudo_id",
        "ga_session_id",
        "first_timestamp",
        "traffic",
    }


def test_every_event_and_refund_is_counted_once(module_bq, chain):
    events = [row for rows in SHARDS.values() for row in rows]
    counted = Counter()
    sessions = table(module_bq, chain.steps["sessions"])
    for row in sessions:
        counted[row["session_id"]] += row["event_count"]
    assert any(row["is_continuation"] for row in sessions)
    assert counted == Counter(
        f"{row['user_pseudo_id']}{row['event_params'][-1]['value']['int_value']}"
        for row in events
        if row["user_pseudo_id"]
    )
    refunds = sum(row["refund_event_count"] for row in table(module_bq, chain.steps["transactions"]))
    assert refunds == sum(row["event_name"] == "refund" for row in events)


@pytest.mark.parametrize("name", ["bqtools_sessions_days", *MODELS])
def test_zetasql_gives_the_same_rows(module_bq, chain, name):
    def key(row):
        return str(list(row.values())[:4])

    step = chain.steps[name]
    sql = step.select(date(2026, 1, 5), date(2026, 1, 6))
    routines = [
        *render_library(module_bq.library),
        *transform_routines(step.transform.pinned(module_bq.library), step.destination),
    ]
    expected, rows = evaluate(module_bq, sql, routines), module_bq.query(sql)
    assert sorted(rows, key=key) == sorted(expected, key=key)


@pytest.mark.slow
def test_incremental_equals_full_after_a_late_rewrite(chain, flows):
    for name in MODELS:
        rows = unordered(table(flows.bq, flows.steps[name]))
        assert rows == unordered(table(chain.bq, chain.steps[name]))
        assert rows != unordered(flows.before[name])


@pytest.mark.slow
def test_a_rewrite_rebuilds_only_the_dates_within_reach(flows):
    built = {name: sorted(map(day_of, dates)) for name, dates in flows.rebuilt.items()}
    assert built["bqtools_sessions_days"] == built["bqtools_transactions_events"] == built["events"] == [1, 2, 3]
    assert built["sessions"] == [0, 1, 2, 3, 4, 5, 6, 7]
    assert built["transactions"] == [-1, 0, 1, 2, 3, 4, 5, 6, 7]
    assert built["items"] == [1, 2, 3, 4]


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_the_bare_call_lays_out_and_describes_the_table(flows, name):
    created = flows.bq.client.get_table(flows.bq.id(name))
    assert created.time_partitioning.field == created.schema[0].name
    assert created.clustering_fields
    assert all(field.description for field in created.schema)


@pytest.mark.slow
def test_the_real_sample_reconciles(bq, shared, request):
    """A tenth of the users, or all of them with --long."""
    ending = "" if request.config.getoption("long") else "2"
    sessions, purchases, item_count = {}, {}, 0
    columns = ["event_date", "event_name", "user_pseudo_id", "event_params", "ecommerce", "items.list.element.item_id"]
    for file in sorted((shared / "ga4" / "sample").glob("*.parquet")):
        for row in pyarrow.parquet.ParquetFile(file).read(columns).to_pylist():
            if row["event_name"] in ("session_start", "first_visit") or not row["user_pseudo_id"].endswith(ending):
                continue
            [number] = [p["value"]["int_value"] for p in row["event_params"] if p["key"] == "ga_session_id"]
            session = sessions.setdefault((row["user_pseudo_id"], number), [row["event_date"], 0, 0, 0])
            session[1] += 1
            session[2] += row["event_name"] == "page_view"
            item_count += len(row["items"] or [])
            if row["event_name"] == "purchase":
                revenue, transaction = row["ecommerce"]["purchase_revenue"] or 0, row["ecommerce"]["transaction_id"]
                session[3] += revenue
                purchases.setdefault(object() if transaction in (None, "(not set)") else transaction, revenue)

    source = load_sample(bq, shared)
    for day in {day for day, *_ in sessions.values()}:
        bq.query(f"DELETE FROM `{source}{day}` WHERE NOT ENDS_WITH(user_pseudo_id, @ending)", ending=ending)
    build(bq)
    rows = bq.query(f"""
        SELECT user_pseudo_id, ga_session_id, FORMAT_DATE('%Y%m%d', session_date) AS day, event_count,
          page_view_count, IFNULL(purchase_revenue, 0) AS revenue
        FROM `{bq.id("sessions")}`""")
    assert len(rows) == len(sessions) > 500
    assert sum(purchases.values()) > 0
    assert {tuple(row.values())[:2]: list(row.values())[2:] for row in rows} == sessions
    revenues = bq.query(f"SELECT net_revenue FROM `{bq.id('transactions')}`")
    assert sorted(row["net_revenue"] for row in revenues) == sorted(purchases.values())
    assert bq.value(f"SELECT COUNT(*) FROM `{bq.id('items')}`") == item_count
