"""sqlfluff on rendered SQL, for the templates that need options or arguments and so are in .sqlfluffignore."""

import sys
from datetime import date
from pathlib import Path

import pytest
from google.cloud import bigquery
from ruamel.yaml import YAML

from bqtools.files.actions import Actions
from bqtools.files.tables import landing_script, table_statements
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.items import Ga4Items
from bqtools.ga4.sample import shard_sql
from bqtools.ga4.sessions import Ga4Sessions
from bqtools.ga4.transactions import Ga4Transactions
from bqtools.library.shards import INFIXES
from bqtools.library.templates import ROOT, render_template
from bqtools.sql import ResourceId
from bqtools.transform import FlowContext
from tests.ga4.export import SCHEMA
from tests.support.actions import GA4_ACTIONS
from tests.support.workspace import Workspace

pytestmark = pytest.mark.slow

LOOKUP = {"source": "marts.lookup", "join_key": ["user_id", "event_date"]}
EVERY_EVENTS_OPTION = {
    "preset": "web",
    "timezone": "Europe/Helsinki",
    "included_export_types": {"fresh": True},
    "data_is_final": {"detection_method": "export_type"},
    "custom_timestamp_param": "client_time",
    "buffer_days": 2,
    "excluded_events": ["scroll"],
    "excluded_event_params": ["email"],
    "excluded_columns": ["device"],
    "session_params": ["agent"],
    "event_params_to_columns": [{"name": "link"}, {"name": "price", "type": "float"}],
    "item_list_attribution": {"lookback_type": "time", "lookback_time_ms": 1000},
    "enrichments": [
        {"name": "members", "columns": ["tier", "platform"], "dedupe": True, **LOOKUP},
        {"name": "products", "columns": ["margin"], "level": "item", **LOOKUP},
    ],
    "custom_steps": [{"name": "joined", "query": "SELECT * FROM session_data LEFT JOIN event_data USING (session_id)"}],
    "schema_lock": "20250101",
    "deduplicate": True,
    "strip_url_params": ["token"],
    "daily_quality": "warn",
}
# The branches that EVERY_EVENTS_OPTION does not take.
OTHER_EVENTS_OPTIONS = {"preset": "app", "item_list_attribution": {"lookback_type": "session"}}
EVERY_CONVERSION = {
    "convert": {"fields": {f"some_{name}": name for name in ("int", "float", "bool", "date", "timestamp")}}
}
MODELS = {
    "events": Ga4Events(),
    "events with every option": Ga4Events(**EVERY_EVENTS_OPTION),
    "events with the other options": Ga4Events(**OTHER_EVENTS_OPTIONS),
    "sessions": Ga4Sessions(),
    "sessions with options": Ga4Sessions(
        key_events=["sign_up"], sources={"social": ["forum"]}, custom_channels=[{"name": "Partners", "source": "p*"}]
    ),
    "transactions": Ga4Transactions(),
    "transactions per user": Ga4Transactions(per_user=True),
    "items": Ga4Items(),
    "items without lists": Ga4Items(events=["purchase"], list_attribution=False),
    "no actions": Actions.model_validate([]),
    "every action": Actions.model_validate([*YAML(typ="safe").load(GA4_ACTIONS), EVERY_CONVERSION]),
}
DESTINATION = ResourceId("acme-data", "marts", "built")


def context_for(model):
    source = DESTINATION.sibling("events_" if isinstance(model, Ga4Events) else "events")
    return FlowContext("acme-data.eu", source, DESTINATION, variables={"dataset": "marts"})


@pytest.fixture(scope="module")
def faults():
    """Lints queries, and lists what it finds. Text that sqlfluff cannot parse is a fault too."""
    from sqlfluff.core import FluffConfig, Linter

    # Macros expand on one line, so the limit on length is for templates alone. They also nest deeply.
    overrides = {"templater": "raw", "exclude_rules": "LT05,LT12,LT13", "max_parse_depth": 0, "max_parse_nodes": 0}
    linter = Linter(config=FluffConfig.from_path(str(Path(__file__).parents[1]), overrides=overrides))

    def faults_in(*queries):
        return [
            f"{found.rule_code()} {found.desc()[:200]} In: {sql.splitlines()[found.line_no - 1].strip()}"
            for sql in queries
            for found in linter.lint_string(sql).get_violations()
        ]

    usual_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    yield faults_in
    sys.setrecursionlimit(usual_limit)


def test_no_option_of_the_events_model_is_left_out():
    assert Ga4Events(**EVERY_EVENTS_OPTION).model_dump(exclude_defaults=True).keys() == Ga4Events.model_fields.keys()


@pytest.mark.parametrize("name", MODELS)
def test_models(faults, name):
    transform = MODELS[name].compile(context_for(MODELS[name]))
    checks = [check.sql for check in transform.checks]
    helpers = [helper.transform.sql for helper in transform.helpers]
    assert faults(transform.sql, *checks, *helpers) == []


@pytest.mark.parametrize("kind", INFIXES)
def test_the_sample_export(faults, kind):
    assert faults(shard_sql(kind)) == []


def test_the_trace_of_actions(faults):
    actions = Actions.model_validate([{"flatten": {"input-field": "page"}}])
    dates = {"start_date": "DATE '2026-01-01'", "end_date": "DATE '2026-01-02'"}
    assert faults(actions.pipeline(context_for(actions)).render("files/trace.sql", **dates, prefix="a", limit=3)) == []


def test_the_scripts_that_land_files(faults):
    commit = landing_script("commit", DESTINATION, staging=DESTINATION.sibling("staged"))
    assert faults(*table_statements(DESTINATION).values(), commit, landing_script("record_broken", DESTINATION)) == []


def test_the_script_of_a_schedule(faults):
    calls = [f"CALL `acme-data.eu.{name}`()" for name in ("first", "second")]
    assert faults(render_template("scripts/chain.sql", calls=calls)) == []


def test_the_queries_of_past_runs_and_the_install_script(faults):
    log = {"log": DESTINATION.sibling("runs"), "tables": ["a.b.c"]}
    history = render_template("scripts/history.sql", **log, days=30)
    last_runs = render_template("scripts/last_runs.sql", **log, codes=["assertion"])
    place = {"library": "acme-data.eu", "location": "EU", "version": "1"}
    install = render_template("scripts/install.sql", **place, routines=[], plain_names=["run_flow"])
    assert faults(history, last_runs, install) == []


def test_the_scripts_of_the_probes(faults):
    ids = dict.fromkeys(("table", "destination", "assertion", "shards", "partitions"), str(DESTINATION))
    given = {"library": "acme-data.eu", "prefix": DESTINATION, "day": date(2026, 1, 1), "insert": "SELECT 1", **ids}
    scripts = [render_template(f"scripts/probes/{file.name}", **given) for file in ROOT.glob("scripts/probes/*.sql")]
    assert scripts
    assert faults(*scripts) == []


def test_the_script_that_adopts_an_events_table(faults, engine, tmp_path, monkeypatch):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    space = Workspace(engine, tmp_path)
    space.client.create_table(bigquery.Table(f"{space.dataset}.events_20260101", SCHEMA))
    space.deploy(events={"source": "~.events_", "transform": None, "ga4_events": {"strip_url_params": ["token"]}})
    space.query("""
        CREATE TABLE `~.old` PARTITION BY event_date AS
        SELECT * EXCEPT (ga_session_id, event_id, is_repeated_purchase) FROM `~.events`""")
    project = space.project
    script = project.prepare_adoption(project.flow("events"), f"{space.dataset}.old").script
    space.client.delete_dataset(space.dataset, delete_contents=True)
    assert faults(script) == []
