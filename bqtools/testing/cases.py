"""The keys of a test."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from bqtools.testing.shapes import Shape
from bqtools.testing.values import converted, json_value
from bqtools.testing.written import Items, Keys, Place, Written, as_items, as_keys, as_text, is_null

KEYS = (
    *("flow", "name", "given", "expect", "start_date", "end_date"),
    *("now", "variables", "functions", "failing_assertions"),
)


@dataclass(frozen=True)
class Given:
    """The rows of one table."""

    table: str
    """As the test names it."""
    place: Place
    rows: list[Keys]
    types: Keys | None = None


@dataclass(frozen=True)
class Case:
    place: Place
    name: str | None
    given: list[Given]
    expect: list[Keys]
    start_date: date | None
    end_date: date | None
    now: datetime | None
    variables: dict[str, Any]
    functions: Keys
    """By id, what follows the name in CREATE FUNCTION."""
    failing_assertions: dict[str, Place]


def tests_in(document: Written) -> list[Written]:
    """A document is one test, or a list of them."""
    return document.items if isinstance(document, Items) else [document]


def test_keys(test: Written) -> Keys:
    keys = as_keys(test, "a test, with the keys flow, given and expect")
    keys.allow_only(KEYS)
    if "flow" not in keys.values:
        raise keys.place.error("the key `flow` is required")
    return keys


def read_case(keys: Keys) -> Case:
    nothing = Keys(keys.place, {}, {})
    given = as_keys(keys.get("given") or nothing, "tables with their rows, such as `source: [{amount: 3}]`")
    variables = as_keys(keys.get("variables") or nothing, "variables with their values")
    failing = as_items(keys.get("failing_assertions") or Items(keys.place, []), "a list of the assertions' names")
    name = keys.get("name")
    start, end = (converted(keys.get(key), Shape(key, "DATE")) for key in ("start_date", "end_date"))
    if start and end and end < start:
        raise keys.places["end_date"].error(f"end_date lies before start_date, {start}")
    return Case(
        place=keys.place,
        name=as_text(name, "a name, as text") if name else None,
        given=[_given(table, given.places[table], value) for table, value in given.values.items()],
        expect=_expected(keys),
        start_date=start,
        end_date=end,
        now=converted(keys.get("now"), Shape("now", "TIMESTAMP")),
        variables=json_value(variables),
        functions=as_keys(
            keys.get("functions") or nothing, "functions by id, such as `udfs.twice: (x INT64) AS (2*x)`"
        ),
        failing_assertions={as_text(each, "an assertion's name"): each.place for each in failing},
    )


def _rows(value: Written) -> list[Keys]:
    rows = as_items(value, "a list of rows, such as [{amount: 3}], or [] for none")
    return [as_keys(row, "a row, such as {amount: 3}") for row in rows]


def _given(table: str, place: Place, value: Written) -> Given:
    if is_null(value):
        raise place.error(f"`{table}` has no rows: write [] for an empty table")
    if not isinstance(value, Keys) or value.values.keys().isdisjoint(("rows", "types")):
        return Given(table, place, _rows(value))
    value.allow_only(("rows", "types"))
    rows, types = value.get("rows"), value.get("types")
    stated = as_keys(types, "columns with their types, such as {amount: NUMERIC}") if types else None
    return Given(table, place, _rows(rows) if rows else [], stated)


def _expected(keys: Keys) -> list[Keys]:
    if (expect := keys.get("expect")) is None:
        place = keys.places.get("expect", keys.place)
        raise place.error("the test expects nothing: list rows under `expect`, or write `expect: []` for no rows")
    rows = _rows(expect)
    if rows and not any(row.values for row in rows):
        raise expect.place.error("the expected rows name no column, so nothing would be compared")
    return rows
