"""`bqtools graph`."""

import json

import pytest
from click.testing import CliRunner

from bqtools.cli import main
from tests.support.workspace import SELECT

SHOP = """
flows:
  stg: {kind: view, transform: stg.sql, destination: staging.stg}
  orders:
    source: raw.orders_
    transform: orders.sql
    destination: marts.orders
    execution_options: {lookups: [raw.rates]}
    outputs: [{url: "https://api.example.com/secret-hook"}]
  landed: {files: {url: 'in "box" <b>/'}, actions: [], destination: marts.landed}
  report: {kind: table, transform: report.sql, destination: marts.report}
"""
SQL = {
    "stg": "SELECT c.id, EXTRACT(DAY FROM c.seen) AS seen FROM raw.customers AS c, c.tags -- FROM raw.comment",
    "orders": f"{SELECT} AND n IN (SELECT id FROM {{{{ ref('stg') }}}})",
    "report": "WITH o AS (SELECT * FROM marts.orders) SELECT (SELECT 1 FROM o.items) FROM o, staging.stg, marts.landed",
}


@pytest.fixture
def graph(tmp_path, sent):
    def graph(*arguments):
        result = CliRunner().invoke(main, ["graph", "-f", str(tmp_path), *arguments], catch_exceptions=False)
        assert (result.exit_code, sent) == (0, []), result.output
        return result.stdout

    return graph


def test_a_tree_lists_each_flows_inputs_once(load, graph):
    load(SHOP, **SQL)
    assert graph().splitlines() == [
        "report (table) acme-data.marts.report",
        "|- reads: landed (incremental) acme-data.marts.landed",
        '|  `- files: in "box" <b>/',
        "|- reads: orders (incremental) acme-data.marts.orders",
        "|  |- source: acme-data.raw.orders_*",
        "|  |- lookup: acme-data.raw.rates",
        "|  |- reads: stg (view) acme-data.staging.stg",
        "|  |  `- reads: acme-data.raw.customers",
        "|  `- output: https://api.example.com#381e41ca",
        "`- reads: stg (see above)",
    ]
    assert "reads: stg (not selected) acme-data.staging.stg\n" in graph("orders")


def test_json_and_mermaid_have_the_same_arrows_and_names_stay_text(load, graph):
    load(SHOP, **SQL)
    flows = {flow["name"]: flow for flow in json.loads(graph("--json"))["flows"]}
    assert flows["orders"]["inputs"][-1] == {"role": "reads", "id": "acme-data.staging.stg", "flow": "stg"}

    mermaid = graph("--format", "mermaid")
    assert mermaid.count("->|") == sum(len(flow["inputs"] + flow["outputs"]) for flow in flows.values()) == 9
    assert '[/"in #34;box#34; #60;b#62;/"/]\n' in mermaid
    assert '(["stg<br>view"])\n' in mermaid
    assert "secret" not in mermaid


@pytest.mark.slow
def test_a_thousand_flows_in_a_ladder_of_diamonds_take_a_few_short_lines_each(load, graph):
    """Each reads the two before it, so there are more paths than could ever be printed."""
    flows = "".join(f"  f{n}: {{kind: view, transform: f{n}.sql, destination: d.f{n}}}\n" for n in range(2, 1002))
    load(f"flows:\n{flows}", **{f"f{n}": f"SELECT 1 FROM d.f{n - 1}, d.f{n - 2}" for n in range(2, 1002)})

    lines = graph().splitlines()

    assert sum(" (view) " in line for line in lines) == 1000
    assert sum("reads: " in line for line in lines) == 2000
    assert max(map(len, lines)) < 80


@pytest.mark.slow
def test_what_only_a_deploy_finds_is_shown_when_asked_for(space):
    space.shard(1, 1)
    space.query("""
        CREATE TABLE `~.known` AS SELECT 1 AS k;
        CREATE VIEW `~.known_view` AS SELECT k FROM `~.known`;
        CREATE FUNCTION `~.twice`(x INT64) AS (x * 2)
    """)
    space.deploy({"copy": f"{SELECT} AND `~.twice`(n) IN (SELECT k FROM `~.known_view`)"}, orders={})

    def inputs(*arguments):
        [flow] = space.json("graph", *arguments)["flows"]
        return {each["id"].rpartition(".")[2]: each["role"] for each in flow["inputs"]}

    assert inputs() == {"raw_": "source", "known_view": "reads"}
    assert inputs("--deployed") == {"raw_": "source", "known": "lookup", "known_view": "view", "twice": "function"}
