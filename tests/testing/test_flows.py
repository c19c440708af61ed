"""Tests of each kind of flow."""

import pytest

SHOP = """
    variables: {least: 0}
    targets:
      dev: {dataset_suffix: _dev, earliest_date: 2030-01-01}
      prod: {variables: {least: 5}}
    flows:
      stg: {kind: view, transform: stg.sql, destination: staging.orders}
      rates: {kind: table, transform: rates.sql, destination: marts.rates}
      daily: {source: staging.orders, transform: daily.sql, destination: marts.daily}
      total:
        kind: table
        transform: total.sql
        destination: marts.total
        assertions: [positive.sql, {sql: small.sql, on_failure: warn}, known.sql]
"""
SQL = {
    "stg": "SELECT DATE(created_at) AS day, `{{ library }}.url_path`(url) AS path, * FROM raw.orders",
    "rates": "SELECT 2 AS rate",
    "daily": """
        SELECT day, path, SUM(amount * rate) AS amount FROM {{ source }}, {{ ref('rates') }}
        WHERE day BETWEEN start_date AND end_date AND ABS(amount) >= {{ least }} GROUP BY 1, 2
    """,
    "total": "SELECT SUM(amount) AS amount FROM {{ ref('daily') }}",
    "positive": "SELECT * FROM {{ destination }} WHERE amount < 0",
    "small": "SELECT * FROM {{ destination }} WHERE amount > 100",
    "known": "SELECT * FROM {{ destination }} WHERE amount NOT IN (SELECT amount FROM raw.ledger)",
}
ORDERS = """raw.orders: [{created_at: 2026-01-01 10:00:00, url: "https://a.fi/x?q=1", amount: 3},
    {created_at: 2026-01-02 10:00:00, amount: 7}]"""


def test_flows_that_are_not_given_are_built_from_those_that_are(folder):
    folder.flows(SHOP, **SQL)
    folder.passes(f"""
- {{flow: stg, given: {{{ORDERS}}}, expect: [{{path: /x}}, {{path: null}}]}}
- {{flow: daily, given: {{{ORDERS}}}, expect: [{{path: /x, amount: 6}}, {{amount: 14}}]}}
- {{flow: total, given: {{{ORDERS}}}, expect: [{{amount: 20}}]}}
- {{flow: total, given: {{{ORDERS}, rates: [{{rate: 1}}]}}, expect: [{{amount: 10}}]}}
- {{flow: total, given: {{{ORDERS}}}, variables: {{least: 4}}, expect: [{{amount: 14}}]}}
- {{flow: daily, given: {{source: [{{day: 2026-01-01, amount: 1}}]}}, expect: [{{amount: 2}}]}}
- {{flow: total, given: {{marts.daily: [{{amount: 1}}]}}, expect: [{{amount: 1}}]}}
- {{flow: rates, expect: [{{rate: 2}}]}}
""")
    folder.passes(f"{{flow: total, given: {{{ORDERS}}}, expect: [{{amount: 14}}]}}", target="prod")
    assert "add `daily`, or `raw.orders`, from which it is built" in folder.refuses("{flow: total, expect: []}")
    both = f"{{flow: total, given: {{{ORDERS}, daily: []}}, expect: []}}"
    assert "does not read `raw.orders`" in folder.refuses(both)


def test_assertions_run_on_the_result(folder):
    folder.flows(SHOP, **SQL)
    test = "- {{flow: total, given: {{daily: [{{amount: {0}}}]{1}}}, expect: [{{amount: {0}}}], {2}}}\n"
    tests = [(-1, "", ""), (200, "", ""), (-1, "", "failing_assertions: [positive]")]
    tests += [(1, "", "failing_assertions: [positive]"), (1, ", raw.ledger: [{amount: 2}]", "")]

    broken, warned, meant, not_broken, unknown = folder.run("".join(test.format(*each) for each in tests))

    assert (broken.status, broken.offences[0].assertion) == ("failed", "positive")
    assert broken.offences[0].rows == [{"amount": -1}]
    assert (warned.status, warned.offences[0].is_fatal) == ("passed", False)
    assert meant.passed
    assert meant.notes == ["The assertion known was not run, since the test does not give `raw.ledger`."]
    assert (not_broken.status, "returned no rows" in not_broken.errors[0]) == ("failed", True)
    assert [offence.assertion for offence in unknown.offences] == ["known"]


def test_actions_take_events_as_keys(folder):
    folder.flows("""
        flows:
          f:
            files: {url: landing/}
            actions:
              - filter: {how: {expression: "kind == 'sale'"}}
              - convert: {fields: {amount: num}}
            destination: marts.f
    """)
    result = folder.one("""
        flow: f
        given:
          source:
            - {file_date: 2026-01-01, data: {kind: sale, amount: "1.50"}}
            - {file_date: 2026-01-02, data: '{"kind": "view"}'}
            - {file_date: 2026-01-02, data: {kind: sale, amount: lots}}
        expect: [{file_date: 2026-01-01, amount: 1.5}, {file_date: 2026-01-02}]
    """)
    assert (result.errors, result.difference) == ([], None)
    assert [offence.rows[0]["sample_value"] for offence in result.offences] == ["lots"]


@pytest.mark.slow
def test_ga4_models_are_built_from_the_export(folder):
    folder.flows("""
        flows:
          events: {source: analytics_1.events_, ga4_events: {timezone: Europe/Helsinki}, destination: ga4.events}
          sessions: {source: ga4.events, ga4_sessions: {}, destination: ga4.sessions}
    """)
    folder.passes("""
        - flow: sessions
          given:
            analytics_1.events_:
              - &view
                event_date: 20260101
                event_timestamp: 1767261600000000
                event_name: page_view
                user_pseudo_id: 1.2
                event_params: [{key: ga_session_id, value: {int_value: 7}}]
              - {<<: *view, event_timestamp: 1767261660000000}
          expect: [{session_date: 2026-01-01, user_pseudo_id: "1.2", ga_session_id: 7, page_view_count: 2}]
        - flow: sessions
          given:
            events: [{event_date: 2026-01-01, event_name: page_view, event_timestamp: 1767261600000000,
                      user_pseudo_id: a, ga_session_id: 7, session_id: a7}]
          expect: [{ga_session_id: 7, page_view_count: 1}]
    """)


SITES = """
    flows:
      sales_{{ site }}:
        for_each: {fi: {site: fi}, se: {site: se}, de: {site: de}}
        source: "{{ site }}.raw"
        transform: sales.sql
        destination: "{{ site }}.sales"
        assertions: [{unique: [id]}, {not_null: [id]}]
      sales: {union: {flows: [sales_*], column: site}, destination: group.sales}
      total: {kind: table, transform: total.sql, destination: group.total}
"""


def test_for_each_union_and_built_in_assertions(folder):
    sales = "SELECT * FROM {{ source }} WHERE day BETWEEN start_date AND end_date"
    folder.flows(SITES, sales=sales, total="SELECT COUNT(*) AS n FROM {{ ref('sales') }}")
    *each_site, union, through, twice, overridden = folder.run("""
        - flow: sales_*
          given: {"{{ each }}.raw": [{day: 2026-01-01, id: 1}, {day: 2026-01-02, id: 1}]}
          expect: [{id: 1}, {id: 1}]
        - flow: sales
          given: {sales_fi: [{day: 2026-01-01, id: 1, vat: 24}], se.raw: [{day: 2026-01-02, id: 2}]}
          expect: [{id: 1, vat: 24}, {id: 2, vat: null}]
        - {flow: total, given: {sales_fi: [{day: 2026-01-01}], sales_se: [], sales_de: []}, expect: [{n: 1}]}
        - {flow: sales_fi, given: {source: [&r {day: 2026-01-01, id: 1}, *r]}, expect: [*r, *r]}
        - {flow: sales_fi, variables: {site: de}, given: {source: []}, expect: []}
    """)
    assert [(result.flow, result.status) for result in each_site] == [
        (f"sales_{site}", "passed") for site in ("fi", "se", "de")
    ]
    assert (union.passed, through.passed) == (True, True), (union, through)
    assert [(each.assertion, each.rows[0]["copies"]) for each in twice.offences] == [("unique_id", 2)]
    assert "has `site` from its for_each entry" in overridden.errors[0]
