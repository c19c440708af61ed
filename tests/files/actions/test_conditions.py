"""`filter`, `assert` and the expressions that they take."""

import json
from decimal import Decimal

import pytest

from tests.support.actions import column, messages, parameter

# The same values as a program writes them, and as the BigQuery console saves them.
NUMBERS = {"n": 10, "m": 9, "price": 58.5, "flag": True, "big": 9007199254740993, "tiny": 1e-12}
COMMON = {
    "name": "it's == a",
    "zip": "01234",
    "none": None,
    "day": "20250131",
    "@t": "2025-01-31T10:00:00Z",
    "order": {"from": "x"},
    "größe": "L",
    "body": '{"k": "v"}',
    "items": [{"id": "a", "quantity": "2"}, {"id": "b"}],
    "event_params": [parameter("session", int_value="100")],
}
TRUE_CONDITIONS = [
    "n > 9 AND 9 < n AND n == 10 AND n != -1 AND n = '10' AND n > m AND NOT m >= n AND name > zip",
    "n IN (1, 10) AND price BETWEEN 58 AND 59 AND (n + m) * 2 = 38 AND ROUND(price) > n AND MOD(n, 3) = 1",
    "big == 9007199254740993 AND big != 9007199254740992 AND tiny < 1e-11 AND event_params.session > 99",
    "flag AND flag == true AND flag IS TRUE AND IF(flag, n, 0) = 10 AND COALESCE(absent, n) = 10",
    "CASE n WHEN 10 THEN m ELSE 0 END > 8 AND IF(flag, zip, NULL) = '01234'",
    'name == "it\'s == a" AND UPPER(name) LIKE "IT%" AND REGEXP_CONTAINS(zip, r"^0\\d+$") AND LENGTH(name) = m',
    "exists(name) AND NOT EXISTS ( none ) AND NOT exists(no.such.field) AND none IS NULL AND `order` IS NOT NULL",
    "'b' IN UNNEST(items.id) AND 2 IN UNNEST(items.quantity) AND ARRAY_LENGTH(items) = 2 AND items[1].id = 'b'",
    "EXISTS(SELECT 1 FROM UNNEST(items) AS i WHERE i.quantity > 1 AND n = 10) AND items[OFFSET(0)].quantity = 2",
    "(SELECT p.value.int_value FROM UNNEST(event_params) AS p WHERE p.key = 'session') > 99",
    "(n) > (m) AND n BETWEEN m AND price AND GREATEST(n, m) = 10 AND n IN UNNEST([1, 10])",
    "day > DATE '2025-01-30' AND @t < TIMESTAMP '2025-01-31 10:00:01' AND EXTRACT(HOUR FROM `@t`) = 10",
    "`order`.from = 'x' AND größe = 'L' AND JSON_VALUE(body, '$.k') = 'v' AND SAFE_CAST(name AS INT64) IS NULL",
    "@object_name = 'a.json' AND @position > 0 AND @file_date > '2024-12-31' -- it's a comment",
    "n -{{negative}} = 12 AND name = {{name}} AND name || '!' = '{{ name }}!' AND n > {{text}}",
]


@pytest.mark.slow
def test_conditions_work_on_numbers_however_they_were_saved(apply, request):
    actions = json.dumps([{"assert": {"condition": condition}} for condition in TRUE_CONDITIONS])
    events = [NUMBERS | COMMON, {key: json.dumps(value) for key, value in NUMBERS.items()} | COMMON]
    is_long = request.config.getoption("long")
    rows = apply(actions, events, second_opinion=is_long, negative=-2, name=COMMON["name"], text="9")
    assert messages(rows) == [None, None]
    typed = {"n": Decimal(10), "price": Decimal("58.5"), "flag": True, "zip": "01234", "items_id": ["a", "b"]}
    assert [{name: row[name] for name in typed} for row in rows] == [typed, typed]


def test_a_filter_keeps_only_what_is_true_and_never_hides_a_value_that_it_cannot_read(apply):
    values = [6, "6.5", 5, None, "abc", [7], "abc"]
    events = [{"kind": "a", "n": value} for value in values[:-1]] + [{"kind": "b", "n": values[-1]}]
    rows = apply("""[filter: {how: {expression: "kind == 'a' AND n > 5"}}]""", events)
    assert column(rows, "position") == [1, 2, 5, 6]
    assert messages(rows)[:2] == [None, None]
    assert messages(rows)[2].startswith("action 1 (filter): n is not a number")
    assert rows[2]["bqtools_problem"]["value"] == "abc"
    assert "n is an array: write 'x' IN UNNEST(n)" in messages(rows)[3]


def test_an_assertion_marks_or_drops_and_later_actions_cannot_hide_or_multiply_a_failure(apply):
    rows = apply(
        """
        - assert: {condition: n > 0, on-failure: drop}
        - assert: {condition: "user != ''", message: "no user in {{place}}"}
        - assert: {condition: n < 5}
        - filter: {how: {expression: n = 1}}
        - expand-events: {array-field: tags}
        """,
        [{"n": 1, "user": "u", "tags": [1]}, {"n": "x"}, {"n": 9, "tags": [1, 2]}, {"n": 9, "user": "u", "tags": []}],
        place="dev",
    )
    assert messages(rows) == [None, "action 2 (assert): no user in dev", "action 3 (assert): n < 5 is not true"]
    assert column(rows, "position") == [1, 3, 4]


def test_text_and_variables_stay_text(apply):
    text = "a' OR TRUE --\"\\\n`${n}` {{other}} %s {0}"
    actions = [
        {"filter": {"how": {"expression": "said == {{text}} AND said == '{{text}}'"}}},
        {"add": {"output-fields": {"copy": "{{text}}", 'it\'s "x"': "${said}|${absent||{{text}}}"}}},
        {"assert": {"condition": "FALSE", "message": "'\"\\ {{text}}"}},
    ]
    (row,) = apply(json.dumps(actions), [{"said": text, "n": 1}, {"said": "a"}], text=text)
    assert (row["copy"], row["it_s_x"]) == (text, f"{text}|{text}")
    assert messages([row]) == [f"action 3 (assert): '\"\\ {text}"]
