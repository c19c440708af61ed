"""Between two generations of today's library. The engine's clock is years behind this machine's."""

import re
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
from google.api_core.exceptions import BadRequest

from bqtools import BqtoolsError, Project
from bqtools.cloud.explain import explain
from bqtools.deploy import library as deploy_library
from bqtools.library import routines
from bqtools.library.own_tables import STORED_FORMAT
from bqtools.operations import doctor
from tests.support.flows import observing
from tests.upgrades.support import deploy_one_change, once

PROJECT = "generation-tests"
EU = f"{PROJECT}.eu"
PAGES = "SELECT day, {{ library }}.url_path(url) AS path FROM {{ source }} WHERE day BETWEEN start_date AND end_date"


@contextmanager
def other_version(edits=(), version="9.0.0", stored_format=STORED_FORMAT):
    """bqtools as another release would be. `edits` maps a routine to a pattern in its SQL and the replacement."""
    edits, render = dict(edits), routines.render_template

    def edited(path, **variables):
        text = render(path, **variables)
        if edit := edits.get(path.rpartition("/")[2].removesuffix(".sql")):
            text, count = re.subn(*edit, text, count=1, flags=re.DOTALL)
            assert count == 1
        return text

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routines, "render_template", edited)
        for module in (routines, deploy_library, doctor):
            patch.setattr(module, "__version__", version)
        for module in (routines, deploy_library):
            patch.setattr(module, "STORED_FORMAT", stored_format)
        routines._source.cache_clear()
        try:
            yield
        finally:
            routines._source.cache_clear()


def with_a_variable(*procedures):
    return dict.fromkeys(procedures, (r"\nBEGIN\n", "\nBEGIN\n  DECLARE another_version INT64;\n"))


def next_generation():
    """A version in which the first and the last procedure that run_flow calls are different."""
    called = re.findall(rf"CALL `{EU}\.(\w+)`", routines.as_written(EU, "run_dated").ddl)
    return other_version(with_a_variable(called[0], called[-1]))


def shouting_paths():
    return other_version({"url_path": (r"\nAS \((.*)\)\nOPTIONS", r"\nAS (UPPER(\1))\nOPTIONS")})


def rendered():
    return {routine.id.name for routine in routines.render_library(EU)}


class World:
    # The dataset outlives the fixture, which a worker may set up twice, so the clock must not start over.
    now = datetime(2024, 6, 1, tzinfo=UTC)

    def __init__(self, engine, folder):
        self.engine, self.client, self.folder = engine, engine.client(PROJECT), folder
        self.wait(0)
        (folder / "pages.sql").write_text(PAGES)
        (folder / "visits.sql").write_text("SELECT DATE '2024-01-01' AS day, 'https://a.fi/x' AS url")

    def wait(self, hours):
        World.now += timedelta(hours=hours, minutes=10)
        self.engine.set_clock(self.now)

    def project(self, target="prod"):
        flow = {"source": "raw.visits", "transform": "pages.sql", "destination": "marts.pages"}
        flow["sample_source"] = {"sql": "visits.sql", "partition_expression": "day"}
        targets = {"prod": {}, "dev": {"dataset_suffix": "_dev"}}
        data = {"project": PROJECT, "regions": ["eu"], "flows": {"pages": flow}, "targets": targets}
        return Project.from_dict(data, self.folder, target=target)

    def library(self):
        return Project.from_dict({"project": PROJECT, "regions": ["eu"]})

    def live(self):
        return {routine.routine_id for routine in self.client.list_routines(EU)}

    def value(self, sql):
        return next(iter(self.client.query_and_wait(sql)))[0]

    def procedures_of(self, sql):
        """Run a script, and return the library's procedures that took part."""
        seen = set()
        with observing(self.engine, lambda statement: seen.add(statement.procedure)):
            self.client.query_and_wait(sql)
        return {name.rpartition(".")[2] for name in seen if name}


@pytest.fixture(scope="module")
def deployed(emulator, tmp_path_factory):
    world = World(emulator, tmp_path_factory.mktemp("generations"))
    world.project().deploy()
    assert [result.errors for result in world.project().run()] == [[]]
    yield world
    emulator.set_clock(None)


@pytest.fixture
def world(deployed):
    """Today's library, untouched for a day, with no other generation."""
    deployed.wait(0)
    deployed.library().deploy()
    deployed.wait(24)
    deployed.library().deploy()
    return deployed


def names(plan, action):
    return {change.name.rpartition(".")[2] for change in plan.changes if change.action == action}


@pytest.mark.slow
def test_wherever_a_deploy_dies_a_run_uses_one_generation(world):
    call, old, used = world.project().flow("pages").call(), rendered(), []
    with next_generation():
        new = rendered()
        while change := deploy_one_change(world.library()):
            procedures = world.procedures_of(call)
            assert procedures <= old or procedures <= new, change
            used.append("old" if procedures <= old else "new")
    assert used[:2] == ["old", "old"]
    assert used[-2:] == ["new", "new"]


@pytest.mark.slow
def test_a_run_in_flight_finishes_on_its_own_generation(world):
    call, old = world.project().flow("pages").call(), rendered()

    def upgrade():
        world.library().deploy()
        world.wait(23)
        world.library().deploy()

    with next_generation(), observing(world.engine, once(lambda statement: statement.procedure, upgrade)):
        assert world.procedures_of(call) <= old
        assert not world.procedures_of(call) <= old


def test_public_routines_that_call_each_other_do_not_mix(world):
    script = f"DECLARE day DATE; CALL `{EU}.get_last_date_partition`('{PROJECT}.marts.pages', day)"
    before = world.procedures_of(script)
    with other_version(with_a_variable("get_date_partitions")):
        while not deploy_one_change(world.library()).name.endswith(".get_date_partitions"):
            pass
        # The callee's public name has switched, and the caller has not.
        assert f"{EU}.get_last_date_partition" in [change.name for change in world.library().plan().changes]
    assert world.procedures_of(script) == before
    assert "get_date_partitions" not in before


def test_a_generation_goes_a_day_after_it_was_last_superseded(world):
    a = rendered()
    with next_generation():
        b = rendered()
        world.library().deploy()
    world.wait(20)
    assert names(world.library().deploy(), "create") == set()
    world.wait(20)  # B is 40 hours old, but a run may have started on it 20 hours ago.
    assert world.library().deploy().changes == []
    world.wait(4)
    assert not [finding for finding in world.library().doctor() if finding.level != "ok"]
    assert names(world.library().deploy(), "delete") == b - a != set()
    assert a <= world.live()


def test_a_deploy_that_died_long_ago_has_not_started_the_count(world):
    a = rendered()
    with next_generation():
        b = rendered()
        while not deploy_one_change(world.library()).name.endswith(".run_flow"):
            world.wait(48)
        assert names(world.library().deploy(), "delete") == set()
        assert world.library().deploy().changes == []
        world.wait(24)
        assert names(world.library().deploy(), "delete") == a - b


def test_what_a_deploy_is_still_adding_is_left_to_it(world):
    with next_generation():
        added = deploy_one_change(world.library())
    assert world.library().deploy().changes == []
    world.wait(24)
    assert [change.name for change in world.library().deploy().changes] == [added.name]


def test_a_routine_that_only_python_calls_gets_its_day_too(world):
    old = routines.deployed_id(EU, "create_destination")
    with other_version(with_a_variable("create_destination")):
        assert names(world.library().deploy(), "delete") == set()
        assert world.library().deploy().changes == []
        world.wait(24)
        assert names(world.library().deploy(), "delete") == {old.name}
    with pytest.raises(BadRequest) as missing:
        world.client.query_and_wait(f"CALL `{old}`('a', 'b', NULL)")
    assert "run `bqtools deploy`" in explain(missing.value)


def test_a_new_version_number_or_comment_gives_no_new_names(world):
    today = rendered()
    with other_version():
        assert world.project().plan().changes == []
    with other_version({"url_path": (r"\nAS \(", "\nAS (  -- reworded\n")}):
        assert rendered() == today


def test_a_downgrade_is_announced_and_keeps_what_the_newer_version_added(world):
    with next_generation():
        world.library().deploy()
    signature = f"Stored format {STORED_FORMAT}; bqtools library 9.0.0"
    world.client.query_and_wait(f"CREATE FUNCTION `{EU}.novel`() AS (1) OPTIONS (description = '{signature}')")
    [finding] = [finding for finding in world.library().doctor() if finding.level == "error"]
    assert "from bqtools 9.0.0, newer than this" in finding.message
    plan = world.library().deploy()
    assert "goes back from bqtools 9.0.0" in plan.notes[0]
    assert "run_flow" in names(plan, "update")
    assert not [finding for finding in world.library().doctor() if finding.level != "ok"]
    world.client.delete_routine(f"{EU}.novel")


def test_a_downgrade_to_an_older_format_is_refused_once_the_switch_has_begun(world):
    with other_version(with_a_variable("run_flow"), stored_format=STORED_FORMAT + 1):
        assert deploy_one_change(world.library()).name == f"{EU}.run_flow"
    with pytest.raises(BqtoolsError, match=rf"9\.0\.0 and stores format {STORED_FORMAT + 1}.*upgrade bqtools"):
        world.library().deploy()
    world.client.delete_routine(f"{EU}.run_flow")


@pytest.mark.slow
def test_a_changed_function_reaches_only_the_target_that_is_deployed(world):
    path = "SELECT path FROM `{}.pages_transform`('2024-01-01', '2024-01-01')"
    with shouting_paths():
        world.project("dev").deploy()
        world.wait(48)
        world.project("dev").deploy()
        assert world.value(f"SELECT `{EU}.url_path`('https://a.fi/x')") == "/X"
        assert world.value(path.format(f"{PROJECT}.marts_dev")) == "/X"
        assert world.value(path.format(f"{PROJECT}.marts")) == "/x"
        plan = world.project().plan()
        assert names(plan, "update") == {"pages_transform"}
        assert "2024-01-01" in plan.notes[0]
    world.library().deploy()
    world.wait(48)
    world.library().deploy()
    assert world.value(path.format(f"{PROJECT}.marts_dev")) == "/X"


def test_a_function_that_0_1_deployed_is_never_replaced(world):
    create = f"CREATE OR REPLACE FUNCTION `{EU}.url_query`(url STRING) AS ('as in 0.1')"
    world.client.query_and_wait(f"{create} OPTIONS (description = 'The query. bqtools library 0.1.0')")
    assert world.library().deploy().notes == []
    with other_version(with_a_variable("run_flow"), version=routines.__version__):
        [note] = world.library().deploy().notes
    assert "url_query" in note
    assert world.value(f"SELECT `{EU}.url_query`('https://a.fi/?q=1')") == "as in 0.1"
    world.client.query_and_wait(f"DROP FUNCTION `{EU}.url_query`")
    assert world.library().deploy().notes == []
    assert world.value(f"SELECT `{EU}.url_query`('https://a.fi/?q=1')") == "?q=1"


def test_plan_gives_a_generation_a_few_lines(world, cli):
    procedures = [template.name for template in routines.templates() if template.is_procedure]
    with other_version(with_a_variable(*procedures)):
        lines = cli("plan", "--project", PROJECT, "--region", "eu").stdout.splitlines()
    assert [line.partition(" (")[0] for line in lines[:-1]] == [f"+ library {EU}", f"~ library {EU}"]
