import re
from pathlib import Path

import pytest

SITES = """
    variables:
      sites: {fi: {days: 2, zone: Europe/Helsinki}, se: {zone: Europe/Stockholm}, no: {zone: Europe/Oslo}}
    defaults: {transform: t.sql, tags: web}
    targets:
      prod:
        variables: {zone: UTC}
        flows:
          events_{{ each }}: {execution_options: {batch_days: 5, max_source_gb: 9}}
          events_se: {execution_options: {batch_days: 6}}
      dev: {dataset_suffix: _dev, variables: {sites: {se: {zone: UTC}}}}
    flows:
      events_{{ each }}:
        for_each: sites
        variables: {days: 1}
        source: "raw_{{ each | upper }}.events"
        destination: "{{ each }}.events"
        execution_options: {lookback_days: "{{ days }}", time_zone: "{{ zone }}"}
      events_all: {union: {flows: "events_*"}, destination: m.events}
    """
SQL = "SELECT {{ zone | literal }}, {{ each | literal }} FROM {{ source }}"


def test_each_entry_makes_a_flow_with_its_variables(load):
    project = load(SITES, t=SQL)
    fi, se, no, union = project.flows
    assert fi.transform.sql == 'SELECT "Europe/Helsinki", "fi" FROM `acme-data.raw_FI.events`'
    assert (no.name, str(no.destination), no.tags) == ("events_no", "acme-data.no.events", ("web", "no"))
    assert [list(flow.execution_options.values()) for flow in (fi, se)] == [
        [2, "Europe/Helsinki", 5, 9],
        [1, "Europe/Stockholm", 6, 9],
    ]
    assert union.inputs == ["acme-data.fi.events", "acme-data.se.events", "acme-data.no.events"]
    assert load(SITES, target="dev", t=SQL).flow("events_all").inputs == ["acme-data.se_dev.events"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("lookback_days:", "lookback:", "bqtools.yaml:19: flows.events_{{ each }}.execution_options.lookback = "),
        (
            "Europe/Oslo",
            "Oslo",
            "19: flows.events_{{ each }}.execution_options.time_zone = '{{ zone }}' (in events_no)",
        ),
        ("batch_days: 6", "batch_days: 0", "11: targets.prod.flows.events_se.execution_options.batch_days = '0'"),
        ("batch_days: 5", "batch_days: 0", "10: targets.prod.flows.events_{{ each }}.execution_options.batch_days"),
        ("{{ days }}", "{{ day }}", "for the entry fi, there is no variable `day`. Did you mean `days`?"),
        (
            "for_each: sites",
            "for_each: site",
            "15: flows.events_{{ each }}.for_each = 'site': there is no such variable",
        ),
        ("for_each: sites", "for_each: [{site: fi}]", "15: flows.events_{{ each }}.for_each: write a list of names"),
        ("for_each: sites", "for_each: [fi, 007]", "as the number 7: put it in quotes"),
        ("for_each: sites", "for_each: [fi, fi]", "two flows would be named events_fi"),
        ("for_each: sites", "region: eu", "only a flow with `for_each` has variables in its name"),
        ('"{{ each }}.events"', "{{ each }}.events", "put quotes around text that holds `{{`"),
        ('"{{ days }}"', "{{ days }}", "put quotes around text that holds `{{`"),
        (
            '"{{ each }}.events"',
            "m.one",
            "18: flows.events_{{ each }}.destination = 'm.one' (in events_se): flow events_fi",
        ),
        ('"events_*"', '"event_*"', "20: flows.events_all.union.flows = 'event_*': No flow matches `event_*`"),
        ('"events_*"', "[events_all]", "cycle"),
    ],
)
def test_a_mistake_is_told_once_at_its_line(refusal, old, new, message):
    [line] = refusal(SITES.replace(old, new), t=SQL).splitlines()
    assert message in line


def test_the_manuals_twenty_clients_fit_on_a_screen(load):
    page = (Path(__file__).parents[2] / "docs/repeating.md").read_text("utf-8")
    text, customers = (re.findall(rf"```{language}\n(.*?)```", page, re.S)[0] for language in ("yaml", "sql"))
    copy = "SELECT * FROM {{ source }}"
    report = "SELECT * FROM {{ ref('customers_' ~ each) }}"
    project = load(text, head="", orders=copy, revenue=copy, customers=customers, report=report)

    assert len(text.splitlines()) <= 24
    assert len(project.flows) == 81
    assert [flow.name for flow in project.select(tags=["berg"])] == [
        f"{name}_berg" for name in ("orders", "revenue", "customers", "report")
    ]
    assert "25 / 100) AS net\nFROM `acme-data.berg.orders`" in project.flow("customers_berg").transform.sql
    assert "24 / 100" in project.flow("customers_tamm").transform.sql
    assert len(project.flow("all_revenue").inputs) == 20
