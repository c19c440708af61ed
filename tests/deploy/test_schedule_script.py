"""Which flows share a scheduled query, and what it calls."""

import pytest
from google.api_core.exceptions import BadRequest

from bqtools.deploy import schedule_script
from bqtools.deploy.schedule_script import chains
from bqtools.deploy.schedules import live_schedules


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
    assert [[flow.name for flow in chain.flows] for chain in chains(project.flows)] == [
        ["orders", "checked", "totals"],
        ["apart"],
    ]


@pytest.mark.slow
def test_a_skipped_flow_counts_as_checked_and_a_long_chain_goes_on_after_a_failure(space, monkeypatch):
    monkeypatch.setattr(schedule_script, "_most_flows", lambda: 2)
    space.at("05 06:00")
    space.shard(1, 1)
    follow = "SELECT day, n FROM {{ source }} WHERE day BETWEEN start_date AND end_date"
    space.deploy(
        {"follow": follow, "count": "SELECT COUNT(*) AS n FROM {{ ref('copied') }}"},
        orders={"schedule": "every 1 hours", "assertions": [{"accepted_values": {"n": [1, 2]}}]},
        copied={"source": "orders", "transform": "follow.sql"},
        total={"kind": "table", "source": None, "transform": "count.sql"},
    )
    [schedule] = live_schedules(space.project)
    for moment in ("05 06:07", "05 07:07", "05 12:07"):
        space.at(moment)
        space.query(schedule.config.params["query"])
    skipped = "SELECT COUNT(*) FROM `~.bqtools_runs`, UNNEST(findings) AS f WHERE f.code = 'unchanged'"
    assert space.query(skipped) == [(3,)]
    assert {flow["health"] for flow in space.json("status --check")} == {"ok"}

    space.shard(2, 2)
    space.shard(3, 3)
    with pytest.raises(BadRequest, match=r"flows failed\norders: "):
        space.query(schedule.config.params["query"])
    assert space.query("SELECT n FROM `~.total`") == [(2,)]
