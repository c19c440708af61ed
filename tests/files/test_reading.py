import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bqtools.files import reading
from bqtools.files.reading import MAX_EVENT_BYTES, BrokenFileError, read_events

EVENTS = [{"name": "café", "n": 1}, {"name": 'a "b" \\ }]', "items": [{"x": None}]}]
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)


def read(content, events_field=None):
    content = content.encode() if isinstance(content, str) else content
    return [event.decode() for event in read_events(io.BufferedReader(io.BytesIO(content)), events_field)]


SHAPES = {
    "lines": LINES,
    "no final newline": LINES.strip(),
    "blank lines and CRLF": "\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "array": json.dumps(EVENTS),
    "array over many lines": json.dumps(EVENTS, indent=2),
    "an array a line": "\n".join(json.dumps([event]) for event in EVENTS),
    "documents over many lines": "".join(json.dumps(event, indent="\t") for event in EVENTS),
    "byte order marks": "".join(f"\ufeff{line}\n" for line in LINES.splitlines()),
    "UTF-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
    "gzip members": b"".join(gzip.compress(line.encode()) for line in LINES.splitlines(keepends=True)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_events(shape):
    assert read(SHAPES[shape]) == [json.dumps(event, ensure_ascii=False, separators=(",", ":")) for event in EVENTS]


@pytest.mark.parametrize("content", ["", " \n", "[]", gzip.compress(b"", mtime=0)])
def test_a_file_may_be_empty(content):
    assert read(content) == []


def test_numbers_keep_their_spelling():
    text = '{"a":123456789012345678901234567890,"b":0.10000000000000000001,"c":1.50,"d":1E+3,"e":-0}'
    assert read(text) == [text]


def test_events_field_keeps_the_fields_on_both_sides_of_the_array():
    documents = '{"a": 1, "events": [{"n": 1}, {"n": 2}], "z": {"events": []}}\n{"events": []}\n[{"events": [{}]}]'
    assert read(documents, "events") == [
        '{"a":1,"z":{"events":[]},"events":{"n":1}}',
        '{"a":1,"z":{"events":[]},"events":{"n":2}}',
        '{"events":{}}',
    ]


FAULTS = [
    ('{"a": 1}\n{"a": }\n', None, "line 2, column 7: invalid JSON"),
    ('{"a": 1}\n{"a": "cut', None, "line 2, column 7: invalid JSON"),
    ('[{"a": 1}', None, "line 1, column 10: expected ',' or ']', found the end of the file"),
    ('[{"a": 1},\n]', None, "line 2, column 1: expected a JSON object, found ']'"),
    ("name,n\na,1\n", None, "line 1, column 1: expected a JSON object, found 'n'"),
    ('{}\n{"a": NaN}', None, "line 2, column 1: .* NaN is not a number"),
    ('{"a": 1e999}', None, "1e999 is not a number"),
    (b'{}\n{"a": "caf\xe9"}', None, "line 2, column 1: .* save the file as UTF-8"),
    ('{"a": "\\ud83d"}', None, "not valid Unicode"),
    ('{"a":' * 255 + "1" + "}" * 255, None, "limit of 254 levels"),
    ('{"a":' + "[" * 100_000, None, "limit of 254 levels"),
    (gzip.compress(LINES.encode())[:-9], None, "damaged or cut short"),
    ('{"rows": []}', "events", 'has no "events" field'),
    ('{"events": {}}', "events", 'column 12: "events" must be one array'),
    ('{"events": [], "events": []}', "events", "must be one array"),
    ('{"events": [{}, 7]}', "events", "column 17: expected an event"),
    ('{"events": [{}]', "events", "found the end of the file"),
    ('{"events": [{}], "note": "%s"}' % ("x" * 64_000), "events", "exceed 64 KB"),
]


@pytest.mark.parametrize(("content", "events_field", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_fault_is_named_with_its_place(content, events_field, message):
    with pytest.raises(BrokenFileError, match=message):
        read(content, events_field)


def test_an_event_may_reach_the_limit_and_not_pass_it():
    event = '{"a":"%s"}' % ("x" * (MAX_EVENT_BYTES - 8))
    assert read(event) == [event]
    with pytest.raises(BrokenFileError, match=r"line 2, column 1: .* limit of 4 MB.*events_field"):
        read("{}\n" + event.replace("x", "xx", 1))


def test_an_oversized_event_is_refused_before_it_has_been_read():
    file = io.BytesIO(b'{"a":"' + b"x" * 5 * MAX_EVENT_BYTES)
    reader = io.BufferedReader(file)
    with pytest.raises(BrokenFileError, match="limit of 4 MB") as raised:
        list(read_events(reader))
    assert raised.value and file.tell() < 2 * MAX_EVENT_BYTES


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(st.text(max_size=3), values, max_size=3)


@given(st.lists(objects, max_size=4), values, st.sampled_from([None, 1]), st.integers(1, 40))
def test_the_window_size_changes_neither_events_nor_places(events, other, indent, chunk):
    text = json.dumps({"before": other, "events": events, "after": other}, indent=indent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "_CHUNK", chunk)
        expected = [{"before": other, "after": other, "events": event} for event in events]
        assert list(map(json.loads, read(text, "events"))) == expected
        lines = text.split("\n")
        with pytest.raises(BrokenFileError, match=f"line {len(lines)}, column {len(lines[-1]) + 1}:"):
            read(text + "?", "events")
