import codecs
from pathlib import Path

import jsonschema
import pytest

from bqtools import ConfigError, Project
from bqtools.config.document import Document
from bqtools.config.schema import json_schema

FLOW = "source: raw.a_, transform: a.sql, destination: marts.a"
RICH = """\
project: acme-data
regions: [EU, europe_west1]
variables: {since: 2024-01-01}
defaults:
  execution_options: {earliest_date: 2024-01-01, latest_date: 20241231, lookback_days: "${DAYS:-2}"}
  schedule: {service_account: runner@acme-data.iam.gserviceaccount.com}
  ga4_events: {timezone: Europe/Helsinki}
targets:
  dev: {dataset_suffix: _dev, schedule: false, flows: {orders: {tags: [mine]}}}
flows:
  orders:
    source: raw.orders_
    transform: transforms\\a.sql
    destination: marts.orders
    schedule: every 1 hours
    destination_table_options:
      description: |
        Tilaukset 注文
        second line
  events:
    source: analytics_1.events_
    ga4_events: {bufferDays: 2, data_is_final: {detectionMethod: EXPORT_TYPE}}
    destination: ga4.events
  sessions:
    source: ga4.events
    ga4_sessions:
    destination: ga4.sessions
  purchases:
    files: {url: exports/}
    actions:
      - expand-events: {array-field: events}
    destination: marts.purchases
"""


def one_flow(extra="", flow=FLOW):
    return f"flows:\n  a: {{{flow}, {extra}}}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("flow: {}", "bqtools.yaml:3: flow: unknown key. Did you mean `flows`?"),
        (
            one_flow("execution_options: {lookback_day: 1}"),
            "bqtools.yaml:4: flows.a.execution_options.lookback_day = '1': unknown key. Did you mean `lookback_days`?",
        ),
        (
            one_flow(flow="source: raw.a_, transform: a.sql, destinaton: m.a"),
            "bqtools.yaml:4: flows.a.destinaton = 'm.a': unknown key. Did you mean `destination`?",
        ),
        (
            one_flow(flow="source: raw.a_, transform: a.sql"),
            "bqtools.yaml:4: flows.a: the key `destination` is required",
        ),
        (
            "defaults:\n  execution_options:\n    batch_days: 0\n" + one_flow("execution_options: {lookback_days: 1}"),
            "bqtools.yaml:5: defaults.execution_options.batch_days = '0': Input should be greater than or equal to 1",
        ),
        (
            "targets:\n  dev:\n    flows:\n      a: {region: mars}\n" + one_flow("region: eu"),
            "bqtools.yaml:6: targets.dev.flows.a.region = 'mars': not a BigQuery location: "
            "write eu, us or a region such as europe-west1",
        ),
        (
            one_flow("execution_options: {assertions: [{function: p1.d.f, on_fail: warn}]}"),
            "bqtools.yaml:4: flows.a.execution_options.assertions[0].on_fail = 'warn': unknown key. "
            "Did you mean `on_failure`?",
        ),
        (
            one_flow(flow="source: raw.e_, destination: m.a, ga4_events: {buffer_day: 1}"),
            "bqtools.yaml:4: flows.a.ga4_events.buffer_day = '1': unknown key. Did you mean `buffer_days`?",
        ),
    ],
)
def test_an_error_gives_file_line_key_and_value(refusal, text, expected):
    assert refusal(text) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (one_flow("execution_options: {start_date: 2024-02-30}"), ["start_date = '2024-02-30'", "valid date"]),
        (one_flow("schedule: 0 * * * *"), ["flows.a.schedule = '0 * * * *'", "cron"]),
        (one_flow("region: us"), ["flows.a.region", "add it to `regions`"]),
        (one_flow("ga4_items: {}"), ["exactly one of", "transform and ga4_items"]),
        (one_flow("execution_options: {dry_run: true}"), ["would never write"]),
        (one_flow(flow="source: b, transform: a.sql, destination: m.a"), ["flows.a.source = 'b'", "not an id"]),
        (one_flow(flow="source: r.a, transform: b.sql, destination: m.a"), ["flows.a.transform", "no file b.sql"]),
        (one_flow(flow="source: r.a_, transform: a.sql, destination: r.a_clean"), ["wildcard acme-data.r.a_*"]),
        (one_flow(flow="source: r.a, transform: a.sql, destination: m.bqtools_runs"), ["bqtools' own tables"]),
        (one_flow(flow="source: m.a, transform: a.sql, destination: m.a"), ["cycle", "a -> a"]),
        (one_flow() + f"\n  b: {{{FLOW}}}", ["flows.b.destination", "flow a builds acme-data.marts.a too"]),
        (one_flow() + f"\n  a: {{{FLOW}}}", ["bqtools.yaml:5", 'duplicate key "a"']),
        ("flows:\n\ta: 1", ["bqtools.yaml:4", "no tabs"]),
        ("flows: [a]", ["flows", "expected keys"]),
        ("flows:\n  a:", ["flows.a", "expected keys"]),
        ("defaults: {schedule: {wen: every 1 hours}}\n" + one_flow(), ["defaults.schedule.wen", "`when`"]),
        ("defaults: {tag: [x]}", ["defaults.tag", "`tags`"]),
        ("targets: {dev: {flows: {b: {}}}}\n" + one_flow(), ["targets.dev.flows.b", "no such flow"]),
        ("job_labels: {Team: x}", ["job_labels.Team", "lower case"]),
        ("name: ${NO_SUCH_VARIABLE}", ["bqtools.yaml:3: name", "NO_SUCH_VARIABLE is not set"]),
        (
            """
            flows:
              a: {source: m.b, transform: a.sql, destination: m.a}
              b: {source: m.a, transform: a.sql, destination: m.b}
            """,
            ["cycle", "a -> b -> a"],
        ),
    ],
)
def test_refusals_name_the_cause(refusal, text, words):
    message = refusal(text)
    assert [word for word in words if word not in message] == [], message


def test_errors_do_not_show_secrets(refusal, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    outputs = (
        "outputs: [{url: 'https://me:hunter2@host/?key=hunter2', retries: '${TOKEN}'}, {url: x, headers: {a: 12345}}]"
    )
    message = refusal(one_flow(outputs))
    assert "${TOKEN}" in message
    assert "hunter2" not in message
    assert "12345" not in message


@pytest.mark.parametrize("content", [b"", b"- a", "project: café".encode("cp1252")])
def test_a_file_that_is_no_project_is_refused(tmp_path, content):
    (tmp_path / "bqtools.yaml").write_bytes(content)
    with pytest.raises(ConfigError, match=r"bqtools\.yaml: .*(expected keys|UTF-8)"):
        Project.load(tmp_path)


def test_the_environment_fills_values(load, monkeypatch):
    monkeypatch.setenv("DATASET", "from_env")
    flow = load("""
        flows:
          a:
            source: raw.a_
            transform: a.sql
            destination: ${DATASET}.a
            execution_options: {lookback_days: "${UNSET_DAYS:-3}"}
            destination_table_options: {description: "$${DATASET} costs $5, ${x}"}
            outputs: [{url: "https://example.com/", headers: {Authorization: "Bearer ${UNSET_TOKEN}"}}]
        """).flow("a")
    assert str(flow.destination) == "acme-data.from_env.a"
    assert flow.execution_options == {"lookback_days": 3}
    assert flow.destination_table_options == {"description": "${DATASET} costs $5, ${x}"}
    assert flow.outputs[0].headers == {"Authorization": "Bearer ${UNSET_TOKEN}"}


def rendered(folder: Path, project_file: bytes, sql: bytes):
    (folder / "transforms").mkdir(parents=True)
    (folder / "transforms" / "a.sql").write_bytes(sql)
    (folder / "bqtools.yaml").write_bytes(project_file)
    project = Project.load(folder)
    return project.regions, project.render(project.select(["orders"]))


def test_files_saved_on_windows_and_quoted_dates_read_the_same(tmp_path):
    sql = "SELECT {{ since | literal }} AS since, 'ä' AS text\nFROM {{ source }};\n"
    clean = rendered(tmp_path / "clean", RICH.replace("2024-01-01", "'2024-01-01'").encode(), sql.encode())
    windows_sql = codecs.BOM_UTF8 + sql.replace("\n", "\r\n").encode()
    for encoding in ("utf-8-sig", "utf-16"):
        assert rendered(tmp_path / encoding, RICH.replace("\n", "\r\n").encode(encoding), windows_sql) == clean
    assert clean[0] == ("eu", "europe-west1")


def test_the_json_schema_accepts_what_bqtools_does_and_refuses_slips(tmp_path):
    (tmp_path / "bqtools.yaml").write_text(RICH, encoding="utf-8")
    data = Document.read(tmp_path / "bqtools.yaml").data
    validator = jsonschema.Draft202012Validator(json_schema())
    validator.check_schema(validator.schema)
    validator.validate(data)
    for slip in ({"scheduel": "x"}, {"execution_options": {"batch_days": "many"}}, {"actions": [{"nope": {}}]}):
        assert not validator.is_valid({**data, "defaults": slip})


def test_the_nearest_project_file_is_found(load, tmp_path, monkeypatch):
    load(one_flow())
    (tmp_path / "deep").mkdir()
    monkeypatch.chdir(tmp_path / "deep")
    assert Project.load().folder == tmp_path
    with pytest.raises(ConfigError, match="bqtools init"):
        Project.load(tmp_path / "deep")


def test_an_alias_inside_its_own_anchor_is_refused(tmp_path):
    (tmp_path / "bqtools.yaml").write_text("project: acme-data\nregions: [eu]\nvariables: &loop {again: *loop}\n")
    with pytest.raises(ConfigError, match="inside its own anchor"):
        Project.load(tmp_path)
