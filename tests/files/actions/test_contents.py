"""`convert`, `time` and `add`."""

from datetime import UTC, date, datetime
from decimal import Decimal

from tests.support.actions import column, messages

NOON = datetime(2025, 1, 1, 12, tzinfo=UTC)
GOOD = [
    ("num", "1609057547789405", Decimal(1609057547789405)),
    ("num", 0.1, Decimal("0.1")),
    ("num", "1.5e3", Decimal(1500)),
    ("int", "58.0", 58),
    ("int", 9007199254740993, 9007199254740993),
    ("float", "1e-12", 1e-12),
    ("bool", "No", False),
    ("bool", True, True),
    ("str", 5, "5"),
    ("str", {"a": 1}, '{"a":1}'),
    ("date", "20201227", date(2020, 12, 27)),
    ("date", "2020-12-27", date(2020, 12, 27)),
    ("timestamp", "2025-01-01T14:00:00.000000999+02:00", NOON),
    ("json", "[1]", [1]),
    ("array", [1, "a", None], ["1", "a", ""]),
    ("num", None, None),
]
BAD = [
    *[("num", value) for value in ("1,5", "", "1e-12", "1e40", [1], True)],
    *[("int", value) for value in (1.5, "9223372036854775808", "(not set)")],
    *[("float", {"a": 1}), ("bool", 2), ("date", "20200230"), ("timestamp", "noon"), ("json", "{")],
]


def test_convert_gives_the_type_or_says_which_value_will_not_convert(apply):
    kinds = dict.fromkeys(kind for kind, *_ in GOOD)
    actions = f"[convert: {{fields: {{{', '.join(f'to_{kind}: {kind}' for kind in kinds)}}}}}]"
    rows = apply(actions, [{f"to_{kind}": value} for kind, value, *_ in GOOD + BAD], second_opinion=True)
    good, bad = rows[: len(GOOD)], rows[len(GOOD) :]
    assert [row[f"to_{kind}"] for row, (kind, *_) in zip(good, GOOD, strict=True)] == [case[2] for case in GOOD]
    assert not any(messages(good))
    for message, (kind, value) in zip(messages(bad), BAD, strict=True):
        assert message and message.startswith(f"action 1 (convert): to_{kind} is not "), value
    assert bad[0]["bqtools_problem"]["value"] == "1,5"


def test_a_bad_value_can_drop_its_event_or_become_null(apply):
    rows = apply(
        """
        - convert: {fields: {a: integer}, on-failure: drop}
        - convert: {fields: {b: NUMERIC}, on-failure: keep}
        - convert: {fields: {a: float}}
        """,
        [{"a": "x"}, {"a": 1, "b": "x"}, {"b": 2}],
    )
    assert [(row["a"], row["b"], row["bqtools_problem"]) for row in rows] == [(1.0, None, None), (None, 2, None)]
    assert rows[0]["data"]["b"] == "x"


def test_time_reads_epochs_iso_text_and_patterns(apply):
    noon = [1735732800, "1735732800000", 1735732800000000, 1735732800000000999, "2025-01-01T12:00:00Z"]
    noon += ["2025-01-01 14:00:00", "2025-01-01 12:00:00 UTC", "01.01.2025 14:00"]
    rows = apply(
        """
        - time:
            input-field: t
            input-formats: [epoch_secs, epoch_msecs, epoch_usecs, epoch_nsecs, default_iso, "%d.%m.%Y %H:%M"]
            input-timezone: Europe/Helsinki
            output-field: at
        - time: {input-field: at, output-field: day, output-format: date, output-timezone: Pacific/Auckland}
        - time: {input-field: at, output-field: clock, output-format: "%H:%M {x}"}
        - time: {input-field: at, output-field: ms, output-format: epoch_msecs}
        """,
        [{"t": value} for value in [*noon, 1735732800.25, -86400, None, "soon"]],
        second_opinion=True,
    )
    others = [NOON.replace(microsecond=250000), datetime(1969, 12, 31, tzinfo=UTC), None, None]
    assert column(rows, "at") == [NOON] * len(noon) + others
    assert (rows[0]["day"], rows[0]["clock"], rows[0]["ms"]) == (date(2025, 1, 2), "12:00 {x}", 1735732800000)
    assert not any(messages(rows)[:-1])
    assert "t is not a time in epoch_secs, " in messages(rows)[-1]


def test_a_unit_that_gives_an_absurd_year_names_the_right_one_even_if_bad_values_are_dropped(apply):
    rows = apply(
        "[time: {input-field: t, input-formats: [epoch_msecs], on-failure: drop}]",
        [{"t": value} for value in (1735732800000, 0, 1735732800000000, 1735732800, "soon", 1e25)],
    )
    assert column(rows, "t") == [NOON, datetime(1970, 1, 1, tzinfo=UTC), None, None]
    wrong = "action 1 (time): t gives an absurd year as epoch_msecs: set input-formats to "
    assert messages(rows) == [None, None, wrong + "epoch_usecs", wrong + "epoch_secs"]


def test_add_sets_constants_variables_and_other_fields(apply):
    (row,) = apply(
        """
        - add:
            output-fields:
              count: 3
              share: 0.5
              live: true
              since: 2025-01-01
              blank: ""
              env: "{{ env }}-{{n}}"
              file: "${msg|message_content.object_name||unknown}"
              name: "${user.name}/${user.age||?}@${@position}"
              nothing: "${absent}"
        """,
        [{"user": {"name": "Aino"}, "count": "old"}],
        env="dev",
        n=2,
    )
    expected = {"count": 3, "share": 0.5, "live": True, "since": "2025-01-01", "blank": "", "env": "dev-2"}
    expected |= {"file": "a.json", "name": "Aino/?@1", "nothing": None}
    assert {name: row[name] for name in list(row)[3:-2]} == expected
