"""The README and the manual stay true: links lead somewhere, commands exist, and examples run."""

import re
import shlex
from datetime import date

import click
import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from bqtools import Project
from bqtools.cli import main
from bqtools.ga4.sample import SampleExport
from bqtools.library.options import merge
from tests.docs.pages import ROOT, blocks, file_name
from tests.support.flows import Flow

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("deploy/**/README.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


@each_page
def test_commands_and_their_options_exist(page):
    text = page.read_text("utf-8")
    lines = re.findall(r"`bqtools ([^`]+)`", text) + re.findall(
        r"^ *bqtools ([^#\n]+)", "".join(blocks(page, "sh")), re.M
    )
    for line in lines:
        command, context, words = main, click.Context(main), line.split()
        while isinstance(command, click.Group) and words and not words[0].startswith("-"):
            command = command.get_command(context, words.pop(0))
            assert command, line
        known = {name for option in command.get_params(context) for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"(?<![\w-])--[a-z0-9-]+", line)) <= known, line


@pytest.mark.slow
def test_the_first_flow_of_the_readme(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    monkeypatch.chdir(tmp_path)
    [steps] = [block for block in blocks("README.md", "sh") if "bqtools init shop" in block]
    for program, *arguments in map(shlex.split, steps.splitlines()):
        if program == "cd":
            monkeypatch.chdir(*arguments)
        else:
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    assert CliRunner().invoke(main, ["status", "--check"]).exit_code == 0
    assert all(flow.schedule for flow in Project.load().select()[:1])
    assert "No changes" in CliRunner().invoke(main, ["plan"]).output


@pytest.mark.slow
def test_the_examples_of_run_flow(bq):
    def run(sql):
        sql = sql.replace("acme-data.eu", bq.library)
        return bq.query(re.sub(r"acme-data\.(raw|marts)", bq.dataset, sql))

    run(
        "CREATE TABLE `acme-data.raw.orders_20240101` AS "
        "SELECT DATE '2024-01-01' AS order_date, 'FI' AS country, 5 AS amount"
    )
    first, full, options, assertion = blocks("docs/run-flow.md", "sql")
    assert [run(sql)[0]["rows_written"] for sql in (first, full)] == [1, 1]
    run(options)
    run(assertion)
    run("UPDATE `acme-data.raw.orders_20240101` SET amount = -5 WHERE TRUE")
    with pytest.raises(Exception, match="negative_orders returned 1 row for 2024-01-01"):
        run(first)

    [failure] = run(*blocks("docs/state.md", "sql"))
    assert failure["error"] == Flow(bq).log()[-1]["error"]
    assert run(blocks("docs/operations.md", "sql")[0])[0]["failures"] == 1


def project_files(page):
    """Each YAML example of a page, made into a whole project file."""
    events = {"source": "analytics_1234.events_", "ga4_events": {}, "destination": "ga4.events"}
    sessions = {"source": "ga4.events", "destination": "ga4.sessions"}
    orders = {"source": "raw.orders_", "transform": "transforms/orders.sql", "destination": "marts.orders"}
    for example in (YAML(typ="safe").load(block) for block in blocks(page, "yaml") if not file_name(block)):
        if not isinstance(example, dict):
            continue
        if "targets" in example:
            example = example | {"flows": {"orders": orders}}
        elif "ga4_sessions" in example:
            example = {"flows": {"events": events, "sessions": sessions | example}}
        elif "flows" not in example and page.name == "ga4-events.md":
            example = {"flows": {"events": events | {"ga4_events": example}}}
        elif "flows" not in example:
            example = {"flows": {"orders": orders | example}}
        yield {"project": "acme-data", "regions": ["eu"]} | example


def load(document, folder):
    YAML().dump(document, folder / "bqtools.yaml")
    for name in re.findall(r"[\w/]+\.sql", str(document)):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("SELECT start_date AS order_date")
    return Project.load(folder)


# The examples of these have tests of their own.
PAGES_WITH_PROJECTS = [
    page for page in PAGES if blocks(page, "yaml") and page.name not in ("from-dbt.md", "unit-tests.md")
]


@pytest.mark.parametrize("page", PAGES_WITH_PROJECTS, ids=lambda page: page.name)
def test_project_files_compile(page, tmp_path, monkeypatch):
    monkeypatch.setenv("USER", "me")
    for document in project_files(page):
        project = load(document, tmp_path)
        rendered = {str(routine.id) for routine in project.render()}
        assert all(f"{project.library(flow.region)}.run_flow" in rendered for flow in project.select())


@pytest.mark.slow
def test_the_ga4_queries_run_on_the_tables_that_their_pages_deploy(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", engine.endpoint)
    client = engine.client("docs-project")
    client.query_and_wait("CREATE SCHEMA analytics_1234 OPTIONS (location = 'EU')", location="EU")
    SampleExport(client, "docs-project.analytics_1234", events_per_day=400).write(date(2026, 1, 2))
    document = merge(*(next(project_files(ROOT / f"docs/ga4-{name}.md")) for name in ("sessions", "ecommerce")))
    project = load(YAML(typ="safe").load(str(document).replace("acme-data", "docs-project")), tmp_path)
    project.deploy()
    project.run()

    counts = {
        name: len(list(client.query_and_wait(sql.replace("acme-data", "docs-project"), location="EU")))
        for name in ("sessions", "ecommerce", "channels", "events")
        for sql in blocks(f"docs/ga4-{name}.md", "sql")
    }
    assert counts["sessions"] > 1
    assert counts["ecommerce"] > 0
    assert (counts["channels"], counts["events"]) == (1, 0)
