"""From `init` to a deployed, scheduled and run project, and edits to it."""

import json
import secrets
from datetime import date
from pathlib import Path

import pytest
from google.api_core.exceptions import BadRequest
from google.cloud.bigquery import Dataset

from bqtools import BqtoolsError, Project
from bqtools.deploy.schedules import live_schedules

PROJECT = "flow-tests"
AWKWARD = 'it\'s "quoted" `ticked` 100% %s \\n {{ x }} ;\nsecond line */ -- 注文 😀'
DAYS = "SELECT order_date AS day, amount FROM {{ source }} WHERE {{ bqtools.date_filter('order_date') }}"


@pytest.fixture(scope="module")
def client(emulator):
    return emulator.client(PROJECT)


@pytest.fixture(scope="module")
def starter(cli, tmp_path_factory):
    """The starter's folder, and what `plan` said before it was deployed."""
    folder = tmp_path_factory.mktemp("starter")
    cli("init", folder, "--project", PROJECT)
    planned = cli("plan", "--file", folder).stdout
    cli("deploy", "--file", folder)
    return folder, planned


@pytest.fixture
def project(starter, load):
    """A project over the starter's library and source, with every destination in a fresh dataset, `marts`."""
    marts = f"d{secrets.token_hex(6)}"

    def project(flows, **sql):
        head = f"project: {PROJECT}\nregions: [eu]\nname: {marts}\ndefaults: {{source: sample.raw_orders}}\nflows:\n"
        return load("", head=head + "".join(f"  {line}\n" for line in flows).replace("marts", marts), **sql)

    project.marts = f"{PROJECT}.{marts}"
    return project


def flow(name, more=""):
    return f"{name}: {{transform: {name}.sql, destination: marts.{name}, {more}}}"


def value(client, sql):
    return next(iter(client.query_and_wait(sql)))[0]


def changed(plan):
    return [(change.action, change.name.rpartition(".")[2]) for change in plan.changes]


@pytest.mark.slow
def test_the_starter_is_planned_deployed_scheduled_run_and_inspected(starter, cli, client):
    folder, planned = starter
    assert f"+ library {PROJECT}.eu" in planned
    assert "revenue: its first run can be priced once" in planned
    [schedule] = live_schedules(Project.load(folder))
    client.query_and_wait(schedule.config.params["query"])
    paid = sum(10 + number * 37 % 150 for number in range(1, 141) if number % 10)
    assert value(client, "SELECT SUM(amount) FROM marts.revenue") == paid
    assert "revenue" in cli("status", "--file", folder, "--check").stdout
    assert "exists already" in cli("init", folder, status=2).stderr


@pytest.mark.slow
def test_the_manuals_python_example_runs(starter, monkeypatch, capsys):
    monkeypatch.chdir(starter[0])
    page = (Path(__file__).parents[2] / "docs" / "python-api.md").read_text("utf-8")
    exec(page.partition("```python")[2].partition("```")[0], {})
    assert capsys.readouterr().out.startswith("orders ok 126\nCALL ")


def test_a_deploy_with_nothing_to_do_only_reads(starter, cli, sent):
    assert json.loads(cli("deploy", "--file", starter[0], "--json").stdout)["changes"] == []
    assert {request.method for request in sent} == {"GET"}
    assert len(sent) <= 12


def test_any_text_arrives_unchanged(project, client):
    text = json.dumps(AWKWARD, ensure_ascii=False)
    table = f"{{description: {text}, column_descriptions: {{note: {text}}}}}"
    options = f"destination_table_options: {table}, variables: {{note: {text}}}, schedule: every 1 hours"
    client.query_and_wait(
        "CREATE TABLE FUNCTION `flow-tests.sample.by_hand`(start_date DATE, end_date DATE) AS "
        "SELECT start_date AS day, '' AS note"
    )
    deployed = project(
        [flow("a", options), f"b: {{transform: sample.by_hand, destination: marts.b, {options}}}"],
        a="SELECT start_date AS day, {{ note | literal }} AS note",
    )
    deployed.deploy()
    for name in "ab":
        table = client.get_table(f"{project.marts}.{name}")
        assert (table.description, table.schema[1].description, table.num_rows) == (AWKWARD, AWKWARD, 0)
    assert value(client, f"SELECT note FROM `{project.marts}.a_transform`('2024-01-01', '2024-01-01')") == AWKWARD
    assert deployed.plan().changes == []


@pytest.mark.slow
def test_an_edit_shows_its_diff_its_columns_and_the_dates_it_rebuilds(project, client):
    before = project([flow("a")], a=DAYS)
    before.deploy()
    dates = next(iter(client.query_and_wait(before.flow("a").call())))["dates"]
    edit = DAYS.replace("amount", "\nCAST(amount AS STRING) AS amount, country\n")
    plan = project([flow("a", "destination_table_options: {description: New}")], a=edit).plan()
    assert changed(plan) == [
        ("update", name) for name in ("a_transform", "a_transform_options", "a", "bqtools_a_owner")
    ]
    assert "+CAST(amount AS STRING) AS amount, country" in plan.changes[0].diff.splitlines()
    assert '+    "description": "New"' in plan.changes[1].diff.splitlines()
    notes = "\n".join(plan.notes)
    assert f"rebuilds 7 dates ({min(dates)} to {max(dates)})" in notes
    assert "adds the columns country" in notes
    assert "changes the type of amount" in notes
    keeping = project([flow("a", "execution_options: {on_transform_change: keep}")], a=DAYS + " AND amount > 50")
    [note] = keeping.plan().notes
    assert f"leaves 7 dates ({min(dates)} to {max(dates)}) as built by the old transform" in note


@pytest.mark.slow
def test_a_broken_transform_fails_before_any_live_one_is_replaced(project, client, observe):
    project([flow("a"), flow("b")], a=DAYS, b=DAYS).deploy()
    writes = []
    observe(lambda statement: statement.kind == "ddl" and not statement.dry_run and writes.append(statement.text))
    edited = project([flow("a"), flow("b")], a=DAYS + " AND amount > 0", b=DAYS.replace("amount", "amuont"))
    with pytest.raises(BqtoolsError, match=r"(?s)b: b.sql: the transform is broken.*amuont.*Nothing was changed"):
        edited.deploy()
    assert writes == []

    # This one reads a table that only the deploy can make.
    landed = "c: {files: {url: inbox/}, actions: [], destination: marts.c}"
    reading = "SELECT file_date AS day, amuont FROM {{ ref('c') }} WHERE {{ bqtools.in_range('file_date') }}"
    edited = project([flow("a"), flow("b"), landed], a=DAYS + " AND amount > 0", b=reading)
    with pytest.raises(BqtoolsError, match=r"(?s)b: b.sql: the transform is broken.*amuont"):
        edited.deploy()
    assert writes == []


def test_a_chain_that_does_not_exist_yet_is_checked_to_its_end(project, emulator):
    flows = [flow("a"), flow("b", "source: marts.a, assertions: [check.sql]")]
    files = {
        "a": DAYS.replace("amount", "`{{ library }}.parse_resource_id`(country) AS id"),
        "b": "SELECT a.day, id.is_valid FROM {{ source }} WHERE day BETWEEN start_date AND end_date",
        "check": "SELECT * FROM {{ destination }} AS t WHERE NOT t.is_valid AND day BETWEEN start_date AND end_date",
    }

    def problems(**edits):
        drafted = project(flows, **{**files, **edits})
        return Project.load(drafted.file, dataset_prefix="undeployed_").plan().problems

    assert problems() == []
    assert "is_vlaid" in problems(b=files["b"].replace("is_valid", "is_vlaid"))[0]
    assert (
        "b: check.sql: assertion assert_check is broken"
        in problems(check=files["check"].replace("t.is_valid", "t.nope"))[0]
    )


def test_a_new_flow_is_priced_for_its_dates(project, client):
    [whole] = project([flow("a")], a=DAYS).plan().estimates
    last = value(client, "SELECT MAX(order_date) FROM sample.raw_orders")
    [day] = project([flow("a", f"execution_options: {{earliest_date: {last}}}")], a=DAYS).plan().estimates
    assert (whole.bytes, day.bytes) == (140 * 16, 20 * 16)
    assert whole.dollars == whole.bytes / 2**40 * 6.25


@pytest.mark.slow
def test_a_failure_in_a_scheduled_chain_holds_up_no_other_flow_and_is_raised(project, client):
    flows = [flow("a", "schedule: every 1 hours, assertions: [first.sql]"), flow("b", "source: marts.a")]
    first = (
        "SELECT * FROM {{ destination }} WHERE {{ bqtools.in_range('day') }} "
        "AND day = (SELECT MIN(order_date) FROM {{ source }})"
    )
    deployed = project(flows, a=DAYS, b="SELECT * FROM {{ source }} WHERE {{ bqtools.in_range('day') }}", first=first)
    deployed.deploy()
    [schedule] = live_schedules(deployed)
    with pytest.raises(BadRequest, match=r"flows failed\na: \s*The assertion .*a_assert_first"):
        client.query_and_wait(schedule.config.params["query"])
    assert value(client, f"SELECT COUNT(DISTINCT day) FROM `{project.marts}.b`") == 6

    flows[0] = flow("a", "schedule: every 1 hours")
    assert changed(project(flows, a=DAYS).deploy()) == [("update", "a_transform_options"), ("delete", "a_assert_first")]


def test_someone_elses_function_is_not_replaced(project, client):
    dataset = Dataset(project.marts)
    dataset.location = "EU"
    client.create_dataset(dataset)
    client.query_and_wait(f"CREATE FUNCTION `{project.marts}.a_transform`() AS (1)")
    assert "bqtools did not make it" in project([flow("a")], a=DAYS).plan().problems[0]


def test_the_shard_macros_read_the_window_and_nothing_else(bq, load):
    for suffix in ("20240101", "20240102", "20240103", "20240104", "20240102_backup", "intraday_20240103"):
        bq.query(f"CREATE TABLE `{bq.id('s_' + suffix)}` AS SELECT 1 AS n")
    keys = f"source: {bq.id('s_')}, destination: {bq.id('a')}, execution_options: {{lookback_days: 1}}"
    sql = "SELECT {{ bqtools.shard_date() }} AS day FROM {{ source }} WHERE {{ bqtools.shard_filter() }}"
    [built] = load(f"flows: {{a: {{transform: a.sql, {keys}}}}}", a=sql).flows
    bq.deploy(built.routines())
    rows = bq.query(f"SELECT day FROM `{built.transform_id}`('2024-01-03', '2024-01-03') ORDER BY day")
    assert [row["day"] for row in rows] == [date(2024, 1, 2), date(2024, 1, 3)]
