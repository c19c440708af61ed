"""Which flows share a scheduled query, and what it calls."""

import re

from bqtools.deploy.schedule_script import chains


def test_tables_and_views_take_their_places_and_a_view_with_no_call_still_links(load):
    project = load(
        """
        flows:
          totals: {kind: table, transform: totals.sql, destination: marts.totals, schedule: every 1 hours}
          plain: {kind: view, transform: plain.sql, destination: marts.plain, schedule: false}
          checked: {kind: view, transform: checked.sql, destination: marts.checked, assertions: [b.sql]}
          orders: {source: raw.orders, transform: a.sql, destination: marts.orders, schedule: every 1 hours}
          lonely: {kind: view, transform: b.sql, destination: marts.lonely, schedule: every 1 hours}
          apart: {kind: table, transform: apart.sql, destination: marts.apart}
        """,
        totals="SELECT * FROM {{ ref('plain') }}, {{ ref('lonely') }}",
        plain="SELECT * FROM {{ ref('checked') }}",
        checked="SELECT * FROM {{ ref('orders') }}",
        apart="SELECT * FROM {{ ref('lonely') }}",
        b="SELECT 1 AS n",
    )
    calls = [re.findall(r"\.(\w+)`\(.*?marts\.(\w+)_transform", chain.script()) for chain in chains(project.flows)]
    assert calls == [
        [("run_flow", "orders"), ("check_view", "checked"), ("refresh_table", "totals")],
        [("refresh_table", "apart")],
    ]
