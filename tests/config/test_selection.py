import random

import pytest

from bqtools import ConfigError, Project

WEB = """
    defaults: {transform: a.sql}
    targets: {dev: {dataset_suffix: _dev, schedule: false}, prod: {}}
    flows:
      events: {source: analytics_1.events_, ga4_events: , destination: ga4.events, schedule: every 1 hours}
      sessions: {source: events, ga4_sessions: , destination: ga4.sessions}
      fi_orders: {source: raw.fi, destination: m.fi}
      se_orders: {source: raw.se, destination: m.se}
      report: {source: sessions, destination: m.report, execution_options: {lookups: [fi_orders]}}
      by_id: {source: se_orders, destination: m.by_id, transform: lib.function}
    """


def owners(flows):
    return " ".join(flow.name for flow in flows if not flow.parent)


@pytest.mark.parametrize(
    ("selectors", "names"),
    [
        ("+report", "events sessions fi_orders report"),
        ("events+", "events sessions report"),
        ("+sessions+", "events sessions report"),
        ("*_orders", "fi_orders se_orders"),
        ("f?_*+ events", "events fi_orders report"),
        ("s*", "sessions se_orders"),
    ],
)
def test_selectors(load, selectors, names):
    flows = load(WEB).select(selectors.split())
    assert owners(flows) == names
    assert [flow.came_along for flow in flows if flow.parent == "sessions"] == [True] * ("sessions" in names)


@pytest.mark.parametrize(("selector", "words"), [("x*", "No flow matches"), ("+reprot", "`report`"), ("+", "no flow")])
def test_a_selector_that_takes_nothing_is_refused(load, selector, words):
    with pytest.raises(ConfigError, match=words):
        load(WEB).select([selector])


def test_deferring_moves_only_what_is_read_from_unselected_flows(load, tmp_path):
    def rendered(names, **arguments):
        project = Project.load(tmp_path, **{"defer": "prod", **arguments})
        routines = project.render(project.select(names.split()))
        assert all(routine.id.dataset.endswith("_dev") for routine in routines)
        return "\n".join(routine.ddl for routine in routines)

    load(WEB)
    sql = rendered("sessions report")
    places = ("ga4.events`", "ga4_dev.events`", "ga4.sessions`", "ga4_dev.sessions`", "m.fi", "m_dev.fi")
    assert [place for place in places if place in sql] == ["ga4.events`", "ga4_dev.sessions`", "m.fi"]
    for names, arguments, words in [
        ("by_id", {}, "Select se_orders too"),
        ("report", {"target": "prod", "defer": "dev"}, "Set `schedule: false`"),
        ("report", {"defer": "dev"}, "dev is the target in use"),
        ("report", {"defer": "prd"}, "Did you mean `prod`"),
    ]:
        with pytest.raises(ConfigError, match=words):
            rendered(names, **arguments)


def test_a_long_chain_loads_in_any_order_and_shares_its_schedule():
    numbers = random.Random(1).sample(range(1, 1500), 1499)
    flows = {f"f{n}": {"source": f"f{n - 1}", "transform": "lib.copy", "destination": f"m.t{n}"} for n in numbers}
    flows["f0"] = {"source": "raw.t", "transform": "lib.copy", "destination": "m.t0"}
    flows["f700"]["schedule"] = "every 2 hours"
    project = Project.from_dict({"project": "acme-data", "regions": ["eu"], "flows": flows})

    assert [flow.name for flow in project.select(["+f3+"])] == [f"f{n}" for n in range(1500)]
    assert {flow.schedule.when for flow in project.flows} == {"every 2 hours"}
