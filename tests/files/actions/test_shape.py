"""`json`, `expand-events`, `flatten` and `rename`, and the columns that they give."""

import pytest

from tests.support.actions import column, messages, parameter

PARAMETERS = [
    parameter("page", string_value="/a"),
    parameter("value", double_value="12.5"),
    parameter("session", int_value="6813293714"),
    parameter("empty"),
]


def test_no_actions_keep_each_event_whole(apply):
    event = {"a": [1, {"b": None}], "ü": 'say "12345678901234567890123"', "id": 9007199254740993}
    wide = '{"id": -123456789012345678901234, "x": [0.12345678901234567890123], "s": "a\\\\"}'
    first, second = apply("[]", [event, wide], second_opinion=True)
    assert list(first) == ["file_date", "object_name", "position", "data", "bqtools_problem"]
    assert (first["object_name"], first["position"], first["data"]) == ("a.json", 1, event)
    assert second["data"] == {"id": "-123456789012345678901234", "x": [0.12345678901234568], "s": "a\\"}


def test_json_parses_text_in_place_and_reports_what_is_not_json(apply):
    rows = apply(
        "[json: {input-field: body.text}, rename: {fields: {body.text.user.id: user}}]",
        [
            {"body": {"text": '{"user": {"id": 7}}'}},
            {"body": {"text": {"user": {"id": 8}}}},
            {},
            {"body": {"text": "{x"}},
        ],
    )
    assert column(rows, "user") == ["7", "8", None, None]
    assert rows[0]["body_text"] == rows[0]["data"]["body"]["text"] == {"user": {"id": 7}}
    assert messages(rows)[:3] == [None] * 3
    assert messages(rows)[3].startswith("action 1 (json): body.text is not valid JSON")
    assert (rows[3]["bqtools_problem"]["value"], rows[3]["data"]) == ("{x", {"body": {"text": "{x"}})


def test_an_array_inside_a_data_field_of_text_is_expanded(apply):
    rows = apply(
        "[json: {input-field: data}, expand-events: {array-field: data.events}, rename: {fields: {data.events.n: n}}]",
        [{"id": "m", "data": '{"events": [{"n": 1}, {"n": 2}]}'}],
    )
    assert column(rows, "n") == ["1", "2"]
    assert rows[1]["data"] == {"id": "m", "data": {"events": {"n": 2}}}


def test_expanding_gives_an_event_for_each_element_and_keeps_the_rest(apply):
    orders = [{"id": "a", "lines": [{"sku": "x", "note": None}, {"sku": "y"}]}, {"id": "b", "lines": [{"sku": "z"}]}]
    rows = apply(
        """
        - filter: {how: {expression: "ARRAY_LENGTH(orders.id) = 2 OR shop != 's'"}}
        - expand-events: {array-field: orders}
        - expand-events: {array-field: orders.lines}
        - rename: {fields: {orders.id: id, orders.lines.sku: sku}}
        """,
        [{"shop": "s", "orders": orders}, {"shop": "t", "orders": []}, {"shop": "t", "orders": None}],
        second_opinion=True,
    )
    places = [(row["id"], row["sku"], row["orders_position"], row["orders_lines_position"]) for row in rows]
    assert places == [("a", "x", 1, 1), ("a", "y", 1, 2), ("b", "z", 2, 1)]
    assert rows[0]["orders"] == {"id": "a", "lines": {"sku": "x", "note": None}}
    assert rows[0]["data"] == {"shop": "s", "orders": rows[0]["orders"]}


def test_expanding_what_is_not_an_array_fails_and_empty_arrays_can_be_kept(apply):
    events = [{"tags": ["a", None]}, {"tags": []}, {"other": 1}, {"tags": "a,b"}]
    rows = apply("[expand-events: {array-field: tags}]", events)
    assert column(rows, "position") == [1, 1, 3, 4]
    assert "tags is missing: check the name" in messages(rows)[2]
    assert "tags is not an array" in messages(rows)[3]

    rows = apply("[expand-events: {array-field: tags, keep-empty: true}, convert: {fields: {tags: str}}]", events[:3])
    assert [(row["tags"], row["tags_position"]) for row in rows] == [("a", 1), (None, 2), (None, None), (None, None)]
    assert column(rows, "data")[2:] == events[1:3]
    assert not any(messages(rows))


@pytest.mark.slow
def test_flattening_gives_one_field_a_leaf_and_one_a_key(apply):
    odd = {"a.b": 1, 'c"d': None, "e\\f": {}, "é x": [1]}
    event = {"event_params": PARAMETERS, "device": {"web": {"browser": "b"}}, "items": [{"id": 1}], "odd": odd}
    (row,) = apply(
        """
        - flatten: {input-field: event_params}
        - flatten: {separator: _}
        - convert: {fields: {event_params.value: num, event_params_session: int, device_web_browser: str}}
        """,
        [event],
        second_opinion=True,
    )
    assert row["event_params"] == {"page": "/a", "value": 12.5, "session": 6813293714, "empty": None}
    assert row["flattened"] == {
        **{f"event_params_{key}": value for key, value in row["event_params"].items()},
        **{f"odd_{key}": value for key, value in odd.items()},
        **{"device_web_browser": "b", "items": [{"id": 1}]},
    }
    assert (row["event_params_value"], row["event_params_session"], row["device_web_browser"]) == (
        12.5,
        6813293714,
        "b",
    )
    assert row["data"] == event


def test_paths_go_through_objects_arrays_and_keys(apply):
    items = [{"id": "a", "item_params": [parameter("size", int_value=9)]}, {"item_params": []}, {"id": 3}]
    lines = [{"sku": "x", "parts": [{"n": 1}, {"n": 2}]}, {"sku": "y", "parts": [{"n": 3}]}]
    labels = [{"key": "env", "value": "dev"}, {"key": "http.method", "value": "GET"}, {"key": "env", "value": "late"}]
    full, bare = apply(
        """
        - rename:
            fields:
              items.id: ids
              items[2].id: third
              items.item_params.size: sizes
              lines.sku: skus
              lines.parts.n: parts
              labels.env: env
              labels.`http.method`: method
              user.id: user
              event_params.value: value
              event_params.value.int_value: integers
        - convert: {fields: {parts: array}}
        """,
        [
            {"items": items, "lines": lines, "labels": labels, "user.id": "u", "event_params": PARAMETERS},
            {"items": [], "labels": [], "user": {"id": 5}, "event_params": PARAMETERS[:1]},
        ],
        second_opinion=True,
    )
    expected = {
        "ids": (["a", "", "3"], []),
        "third": ("3", None),
        "sizes": (["9", ""], []),
        "skus": ('["x","y"]', None),
        "parts": (["1", "2", "3"], []),
        "env": ("dev", None),
        "method": ("GET", None),
        "user": ("u", "5"),
        "value": ("12.5", None),
        "integers": (["", "", "6813293714", ""], [""]),
    }
    assert {name: (full[name], bare[name]) for name in expected} == expected


def test_expanded_parameters_keep_values_of_every_type(apply):
    rows = apply(
        """
        - expand-events: {array-field: event_params}
        - rename: {fields: {event_params.key: name, event_params.value.string_value: text}}
        """,
        [{"event_params": PARAMETERS}],
    )
    expected = {"page": "/a", "value": "12.5", "session": "6813293714", "empty": None}
    assert {row["name"]: row["text"] for row in rows} == expected


def test_renaming_swaps_names_and_takes_the_fields_below_along(apply):
    (row,) = apply(
        """
        - convert: {fields: {geo.zip: int}}
        - rename: {fields: {a: b, b: a, geo: place, start_date: end_date, select: 2nd größe}}
        - rename: {fields: {place.city: city}}
        """,
        [{"a": 1, "b": 2, "geo": {"zip": "12", "city": "Oulu"}, "start_date": "x", "select": "y"}],
    )
    expected = {"a": "2", "b": "1", "place_zip": 12, "city": "Oulu", "end_date": "x", "_2nd_gru00f6u00dfe": "y"}
    assert {name: row[name] for name in expected} == expected
