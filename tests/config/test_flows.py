import pytest

from bqtools import ConfigError, Project

CHAIN = """
    variables: {rate: 1, kind: all}
    defaults: {transform: a.sql, tags: [all], execution_options: {batch_days: 7}}
    targets:
      dev:
        dataset_suffix: _dev
        variables: {kind: dev}
        earliest_date: 2024-06-01
        schedule: false
        flows: {orders: {source: raw.test_orders_}}
      prod: {project: acme-prod}
    flows:
      report: {source: marts.orders, destination: marts.report, transform: report.sql, variables: {rate: 2, kind: own}}
      orders: {source: raw.orders_, destination: marts.orders, schedule: every 1 hours, tags: [core]}
      rates: {source: raw.rates, destination: marts.rates, execution_options: {earliest_date: 2025-01-01}}
    """
REPORT = (
    "SELECT {{ rate }}, {{ kind | literal }}, {{ target | literal }} "
    "FROM `{{ source }}` JOIN {{ ref('rates') }} USING (day)"
)
GA4 = """
    defaults:
      ga4_events: {timezone: Europe/Helsinki}
      execution_options: {lookback_days: 0, additional_sources: [acme-data.raw.extra]}
      destination_table_options: {kms_key_name: key}
    flows:
      sessions: {source: ga4.events, ga4_sessions: , destination: ga4.sessions, schedule: every 6 hours, tags: [web]}
      events: {source: analytics_1.events_, destination: ga4.events}
    """


def names(flows):
    return [flow.name for flow in flows]


def test_flows_come_upstream_first_and_are_selected_by_name_or_tag(load):
    project = load(CHAIN, report=REPORT)
    assert names(project.flows) == ["orders", "rates", "report"]
    assert names(project.select(["report"], ["core"])) == ["orders", "report"]
    assert names(project.select(tags=["all"])) == ["rates", "report"]
    with pytest.raises(ConfigError, match="Did you mean `orders`"):
        project.select(["order"])
    with pytest.raises(ConfigError, match="Did you mean `core`"):
        project.select(tags=["cor"])


def test_the_first_target_moves_destinations_and_what_reads_them(load):
    project = load(CHAIN, report=REPORT)
    orders, rates, report = project.flows
    assert (str(orders.source), str(orders.destination)) == ("acme-data.raw.test_orders_", "acme-data.marts_dev.orders")
    assert report.transform.sql == (
        'SELECT 2, "dev", "dev" FROM `acme-data.marts_dev.orders` JOIN `acme-data.marts_dev.rates` USING (day)'
    )
    assert report.execution_options == {
        "additional_sources": ["acme-data.marts_dev.rates"],
        "batch_days": 7,
        "earliest_date": "2024-06-01",
    }
    assert rates.execution_options["earliest_date"] == "2025-01-01"
    assert [flow.schedule for flow in project.flows] == [None] * 3


def test_a_target_in_another_project_reads_the_same_sources(load, tmp_path):
    orders = load(CHAIN, target="prod", report=REPORT).flow("orders")
    assert orders.call() == (
        'CALL `acme-prod.eu.run_flow`("acme-data.raw.orders_", "acme-prod.marts.orders_transform", '
        '"acme-prod.marts.orders", NULL, NULL)'
    )
    assert '"mine"' in Project.load(tmp_path, variables={"kind": "mine"}).flow("report").transform.sql


def test_a_variable_on_the_command_line_keeps_its_type(load, cli):
    file = load(CHAIN, report=REPORT.replace("rate }}", "rate | literal }}")).file
    assert 'SELECT 5, "007"' in cli("render", "report", "-f", file, "--var", "rate=5", "--var", "kind=007").stdout


def test_a_chain_or_a_dataset_cannot_span_regions(refusal):
    head = "project: acme-data\nregions: [eu, us]\ndefaults: {transform: a.sql}\n"
    head += "flows:\n  a: {source: r.a, destination: m.a}\n"
    assert "reads a, which is in eu" in refusal("", head=head + "  b: {source: m.a, destination: n.b, region: us}")
    assert "is used in eu too" in refusal("", head=head + "  b: {source: s.b, destination: m.b, region: us}")


def test_targets_never_share_a_destination_or_an_output(refusal, load):
    flows = "flows: {a: {source: r.a, transform: a.sql, destination: m.a, outputs: [{url: out/}]}}\n"
    assert "would both write acme-data.m.a" in refusal(flows + "targets: {dev: , prod: {}}")
    assert "would both write outputs[0]" in refusal(flows + "targets: {dev: {dataset: d}, prod: {}}")
    assert "Did you mean `prod`" in refusal(flows + "targets: {prod: {}}", target="prd")
    assert load(flows + "targets: {dev: {dataset: d, outputs: false}, prod: {}}").flow("a").outputs == ()


def test_another_targets_environment_need_not_be_set(load):
    text = (
        "flows: {a: {source: r.a, transform: a.sql, destination: m.a}}\ntargets: {prod: , dev: {dataset: '${NOBODY}'}}"
    )
    assert str(load(text).flow("a").destination) == "acme-data.m.a"


def test_sql_that_would_read_another_targets_table_is_refused(refusal):
    message = refusal(CHAIN, report="SELECT * FROM `acme-data`.marts.orders")
    assert "reads acme-data.marts.orders" in message
    assert "write {{ source }}" in message


def test_a_table_named_in_sql_orders_the_flows_but_a_comment_does_not(load):
    project = load(
        """
        flows:
          a: {source: r.a, transform: b.sql, destination: m.a}
          b: {source: r.b, transform: c.sql, destination: m.b}
        """,
        b="SELECT * FROM {{ source }} JOIN `acme-data.m.b` USING (id)",
        c="SELECT 'acme-data.m.a' FROM {{ source }} -- feeds acme-data.m.a",
    )
    assert names(project.flows) == ["b", "a"]


def test_a_models_helper_is_a_flow_and_its_window_cannot_be_narrowed(load):
    project = load(GA4)
    events, helper, sessions = project.flows
    assert (events.model.timezone, helper.parent, helper.tags) == ("Europe/Helsinki", "sessions", ("web",))
    assert sessions.context.upstream is events.model
    assert project.select(["sessions"]) == [helper, sessions]
    assert helper.destination_table_options["kms_key_name"] == "key"
    assert sessions.execution_options["lookback_days"] >= 30
    assert {str(helper.destination), "acme-data.raw.extra"} <= set(sessions.inputs)
    assert {flow.schedule.when for flow in project.flows} == {"every 6 hours"}


def test_a_helper_came_along_unless_it_was_named_or_everything_was_selected(load):
    project = load(GA4)

    def came_along(names=(), tags=()):
        return [flow.name for flow in project.select(names, tags) if flow.came_along]

    assert came_along(["sessions"]) == came_along(tags=["web"]) == ["sessions.days"]
    assert came_along(["sessions", "sessions.days"]) == came_along() == []


def test_an_existing_function_gets_its_options_in_the_call(load):
    flow = load("""
        flows:
          a:
            source: r.a
            transform: m.by_hand
            destination: m.a
            execution_options: {max_dates_per_run: 3}
            destination_table_options: {description: d}
        """).flow("a")
    assert flow.routines() is None
    assert "max_dates_per_run" in flow.call()
    assert "description" in flow.call()
    assert "max_dates_per_run" not in flow.call(execution_mode="full", start_date=None)


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("SELECT 1,\n{{ rte }}", "a.sql:2: `rte` is not among the variables. Did you mean `rate`?"),
        ("SELECT {{ start_date }}", "without braces"),
        ("SELECT 1\n\n{% if %}", "a.sql:3"),
        ("SELECT * FROM {{ ref('b') }}", "there is no flow `b`"),
        ("{% import 'none.sql' as m %}", "there is no file none.sql"),
        ("SELECT 1; SELECT 2", "one SELECT"),
        ("CREATE TABLE t AS SELECT 1", "one SELECT"),
        ("-- nothing", "one SELECT"),
    ],
)
def test_a_bad_sql_file_is_named(refusal, sql, words):
    assert words in refusal(
        "variables: {rate: 1}\nflows: {a: {source: r.a, transform: a.sql, destination: m.a}}", a=sql
    )


def test_a_projects_own_macros_see_each_flows_variables(load):
    project = load(
        """
        flows:
          a: {source: r.a, transform: b.sql, destination: m.a, variables: {n: 1}}
          b: {source: r.b, transform: b.sql, destination: m.b, variables: {n: 2}}
        """,
        b="{% import 'macros.sql' as m %}SELECT ';' AS s, {{ m.scaled('x') }}; -- done; really",
        macros="{% macro scaled(column) %}{{ column }} * {{ n }}{% endmacro %}",
    )
    assert [flow.transform.sql for flow in project.flows] == ["SELECT ';' AS s, x * 1", "SELECT ';' AS s, x * 2"]


def test_options_take_short_ids_and_lookups_move_and_come_first(load):
    project = load(
        """
        targets: {dev: {dataset_suffix: _dev}}
        flows:
          late:
            source: raw.a
            transform: b.sql
            destination: marts.late
            execution_options:
              additional_sources: [raw.b]
              lookups: [raw.c, {table: marts.early, on_change: keep}]
              allow_history_loss: [marts.early]
              assertions: [checks.a, {function: checks.b}]
          early: {source: raw.a, transform: a.sql, destination: marts.early}
        """,
        b="SELECT * FROM {{ source }}, {{ ref('early') }}",
    )
    assert [flow.name for flow in project.flows] == ["early", "late"]
    assert project.flow("late").execution_options == {
        "additional_sources": ["acme-data.raw.b"],
        "lookups": ["acme-data.raw.c", {"table": "acme-data.marts_dev.early", "on_change": "keep"}],
        "allow_history_loss": ["acme-data.marts_dev.early"],
        "assertions": ["acme-data.checks.a", {"function": "acme-data.checks.b"}],
    }


def test_a_helper_shares_its_owners_rebuild_budget(load):
    project = load("""
        flows:
          s: {source: ga4.events, ga4_sessions: {}, destination: ga4.s, execution_options: {max_rebuild_gb: 7}}
        """)
    assert project.flow("s.days").execution_options["max_rebuild_gb"] == 7
