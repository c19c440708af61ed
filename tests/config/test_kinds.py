import pytest

MIXED = """
    defaults:
      source: raw.orders_
      transform: a.sql
      previous_days: 2
      outputs: [{url: "gs://bucket/{date}/*.parquet"}]
      execution_options: {lookback_days: 3, time_zone: Europe/Oslo, refresh_daily: true, execution_mode: date_range}
      destination_table_options: {partition_expression: day, clustering_column_list: [id], labels: {team: shop}}
    targets:
      dev:
        earliest_date: -30d
        flows: {customers: {execution_options: {batch_days: 1, max_source_gb: 5}}}
    flows:
      report: {transform: report.sql, destination: m.report, execution_options: {previous_days: 1}}
      customers: {kind: table, transform: customers.sql, destination: m.customers}
      staged: {kind: VIEW, transform: staged.sql, destination: m.staged}
      orders: {destination: m.orders}
    """
SQL = {
    "report": "SELECT * FROM {{ source }}, {{ ref('customers') }}, {{ ref('staged') }}, {{ ref('orders') }}, "
    "{{ destination }}, {{ ref('report') }}",
    "customers": "SELECT * FROM {{ ref('staged') }}",
    "staged": "SELECT start_date FROM {{ ref('orders') }}",
}


def test_each_kind_takes_the_shared_keys_that_suit_it(load):
    orders, staged, customers, report = load(MIXED, **SQL).flows
    assert [flow.name for flow in (orders, staged, customers, report)] == ["orders", "staged", "customers", "report"]

    undated = {"time_zone": "Europe/Oslo", "refresh_daily": True}
    assert customers.execution_options == {**undated, "max_source_gb": 5}
    assert customers.destination_table_options == {"clustering_column_list": ["id"], "labels": {"team": "shop"}}
    assert (staged.execution_options, staged.destination_table_options) == (undated, {"labels": {"team": "shop"}})
    assert (len(customers.outputs), len(staged.outputs)) == (1, 0)
    assert orders.execution_options == {
        "lookback_days": 3,
        "time_zone": "Europe/Oslo",
        "execution_mode": "date_range",
        "previous_days": 2,
        "earliest_date": "-30d",
    }
    assert report.execution_options["previous_days"] == 1
    assert report.inputs == ["acme-data.raw.orders_", "acme-data.m.orders"]
    assert set(report.upstream) == {"orders", "staged", "customers"}


@pytest.mark.parametrize(
    ("keys", "sql", "words"),
    [
        ("kind: table, source: r.a", "", "remove `source`, or set `kind: incremental`"),
        ("", "", "takes `kind: table` or `kind: view`"),
        ("kind: table, previous_days: 1", "", "flows.a.previous_days = '1': a table is not built date by date"),
        ("kind: view, execution_options: {lookback_days: 1}", "", "lookback_days = '1': a view is not built date by"),
        ("kind: table, execution_options: {execution_mode: date_range}", "", "a table has no dates"),
        ("kind: table, execution_options: {lookups: [{table: r.a, key: id}]}", "", "lookups[0].key = 'id': a key"),
        ("kind: view, destination_table_options: {partition_expression: d}", "", "or set `kind: table`"),
        ("source: r.a, execution_options: {refresh_daily: true}", "", "set settle_after_days"),
        ("source: r.a, previous_days: 1, execution_options: {previous_days: 2}", "", "remove one"),
        ("source: r.a", "FROM {{ destination }}", "a flow needs `previous_days`"),
        ("kind: view", "FROM {{ source }}", "t.sql:2: a table or view has no {{ source }}"),
        (
            "kind: table",
            "{{ bqtools.in_range('day') }}",
            "t.sql:2: a table or view is built whole, and has no date macros",
        ),
        ("kind: table", "{{ end_date }}", "has no end_date"),
        ("kind: table, assertions: [{unique: a, not_null: b}]", "", "found unique and not_null"),
        ("kind: table, assertions: [{uniqe: a}]", "", "Did you mean `unique`"),
        ("kind: table, assertions: [{unique: 'a, b'}]", "", "list several in [ ]"),
        ("kind: table, assertions: [{accepted_values: {column: a, values: [1]}}]", "", "{status: [paid, refunded]}"),
        ("kind: table, assertions: [{accepted_values: {a: [[1]]}}]", "", "an accepted value is text"),
    ],
)
def test_what_a_kind_cannot_have_is_refused_with_the_fix(refusal, keys, sql, words):
    assert words in refusal(f"flows:\n  a: {{transform: t.sql, destination: m.a, {keys}}}", t=f"SELECT 1\n{sql}")
