"""Mistakes in the actions are refused offline, with the action, the value and the fix."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from bqtools import Project
from bqtools.errors import ConfigError
from bqtools.files.actions import Actions
from bqtools.files.actions.paths import parse_path
from tests.support.actions import GA4_ACTIONS


def render(actions):
    flow = {"files": {"url": "exports/"}, "actions": actions, "destination": "marts.events"}
    data = {"project": "acme-data", "regions": ["eu"], "variables": {"dataset": "ga4"}, "flows": {"events": flow}}
    return Project.from_dict(data).flow("events").routines()


def where(expression):
    return f'[filter: {{how: {{expression: "{expression}"}}}}]'


@pytest.mark.parametrize(
    ("actions", "words"),
    [
        ("[explode: {}]", ["'explode' is not an action", "expand-events"]),
        ("[{filter: null, how: {expression: a}}]", ["one action after each dash", "indent"]),
        ("{filter: {}}", ["list"]),
        ("[json: {input_field: a}]", ["json", "input-field"]),
        ("[convert: {fields: {a: money}}]", ["actions[0].convert", "'money' is not a type", "num"]),
        ("[time: {input-field: a, input-formats: [epoch]}]", ["time", "epoch_usecs"]),
        ("[time: {input-field: a, input-timezone: Mars}]", ["input-timezone", "Europe/Helsinki"]),
        ("[rename: {fields: {a..b: c}}]", ["'a..b' is not a field path"]),
        ("[add: {output-fields: {a: {b: c}}}]", ["in quotes"]),
        ("[flatten: {}, add: {output-fields: {a: '{{env}}'}}]", ["action 2 (add)", "'env' is not set", "dataset"]),
        ("[add: {output-fields: {a: '${msg|other}'}}]", ["${msg|other} is not known", "object_name"]),
        ("[add: {output-fields: {'@file_date': x}}]", ["@file_date cannot be changed"]),
        ("[add: {output-fields: {a.b: 1, A_b: 2}}]", ["A_b would become the column A_b", "a.b", "rename"]),
        ("[add: {output-fields: {file_date: 1}}]", ["own column file_date", "rename"]),
        ("[add: {output-fields: {_partition: 1}}]", ["allows no column '_partition'"]),
        ("[rename: {fields: {a: c, b: c}}]", ["action 1 (rename)", "two fields would be called c"]),
        ("[rename: {fields: {a: b}}, convert: {fields: {a.x: int}}]", ["action 2 (convert)", "renamed", "use b.x"]),
        ("[convert: {fields: {a: int}}, flatten: {input-field: a}]", ["action 2 (flatten)", "a is of type int"]),
        ("[convert: {fields: {a: int}}, rename: {fields: {a.b: c}}]", ["has no a.b"]),
        (where("a == "), ["action 1 (filter)", "'a == ' is not a GoogleSQL condition"]),
        (where("a == 'x"), ["quotes"]),
        (where("a) OR (b"), ["not a GoogleSQL condition"]),
        (where("a; SELECT 1"), ["one condition"]),
        (where("a purchase"), ["one condition"]),
        (where("user-agent > 1"), ["user-agent is unclear", "backticks"]),
        (where("EXISTS(SELECT 1 FROM UNNEST(event_params) WHERE key = 'a')"), ["UNNEST needs an alias"]),
        (where("exists('a')"), ["no quotes"]),
        (where("a != null"), ["IS NULL"]),
        (where("COUNT(*) > 1"), ["one event at a time"]),
        (where("items[n].id = 1"), ["plain number"]),
        (where("(" * 500 + "a" + ")" * 500), ["action 1 (filter)"]),
    ],
)
def test_a_mistake_is_named(actions, words):
    with pytest.raises(ConfigError) as raised:
        render(YAML(typ="safe").load(actions))
    for word in words:
        assert word in str(raised.value)


@given(st.lists(st.sampled_from([*"ab.`'\"@()[]0 -#;\\", "==", "{{dataset}}", " AND ", "exists(", " IN ", "é"])))
def test_any_expression_compiles_or_is_refused_cleanly(pieces):
    try:
        transform = render([{"filter": {"how": {"expression": "".join(pieces)}}}]).transform
    except ConfigError as error:
        assert "filter" in str(error)
    else:
        assert "filter_1 AS (" in transform.ddl


def test_paths_split_at_dots_outside_backticks():
    assert parse_path("a.`b.c[0]`.d e[1][2].@f") == ("a", "b.c[0]", "d e", 1, 2, "@f")


def test_actions_dump_as_the_list_that_they_were_read_from():
    written = YAML(typ="safe").load(GA4_ACTIONS)
    assert Actions.model_validate(written).given() == written


def test_importing_does_not_load_the_sql_parser():
    code = "import sys, bqtools.files.actions; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
