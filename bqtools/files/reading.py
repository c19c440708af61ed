"""Split a file into events, in bounded memory.

One reader serves every shape, because a file is a run of JSON values: objects, or arrays of objects. Each event comes
out as compact JSON with its numbers spelled as the file spells them.
"""

import gzip
import io
import json
import math
import re
import zlib
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO

import orjson

MAX_EVENT_BYTES = 4_000_000
# A document's other fields are stored again with each of its events.
MAX_OTHER_FIELDS_BYTES = 64_000
_CHUNK = 1 << 20
_TOKEN = re.compile(r"[^ \t\r\n\ufeff]")


class BrokenFileError(Exception):
    """The file cannot land. The message says where and why."""


def read_events(file: io.BufferedReader, events_field: str | None = None) -> Iterator[bytes]:
    """The events of a file, in order. Raises BrokenFileError at the first fault."""
    cursor = None
    try:
        binary = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        # Bytes that are not text become surrogates here, so that they are reported with their event's line.
        text = io.TextIOWrapper(binary, json.detect_encoding(binary.peek(4)[:4]), "surrogateescape")
        cursor = _Cursor(text)
        while first := cursor.peek():
            for _ in cursor.members("[", "]") if first == "[" else range(1):
                if events_field is None:
                    yield _whole_document(cursor)
                else:
                    yield from _split_document(cursor, events_field)
    except (gzip.BadGzipFile, EOFError, zlib.error, UnicodeError) as error:
        place = f"after {cursor.place()}" if cursor else "at the start"
        raise BrokenFileError(f"{place}: the file is damaged or cut short ({error})") from None


def _whole_document(cursor: "_Cursor") -> bytes:
    cursor.expect_object("a JSON object")
    return cursor.value(" If it holds an array of events, name that field in `events_field`.")


def _split_document(cursor: "_Cursor", events_field: str) -> Iterator[bytes]:
    """The document once for each event, with the event in place of the array."""
    cursor.expect_object("a JSON object")
    name, found, others = orjson.dumps(events_field), False, bytearray()
    # Fields may follow the array, so its events wait until the document has ended.
    with SpooledTemporaryFile(max_size=8 * _CHUNK) as events:
        for _ in cursor.members("{", "}"):
            key = cursor.key()
            if key != name:
                others += b"%s:%s," % (key, cursor.value(" Is it the field that `events_field` should name?"))
                if len(others) > MAX_OTHER_FIELDS_BYTES:
                    raise cursor.fault(
                        f"the fields beside {name.decode()} exceed {MAX_OTHER_FIELDS_BYTES // 1000} KB, and each event "
                        "would repeat them. Check `events_field`, or remove it and use the expand-events action"
                    )
                continue
            if found or cursor.peek() != "[":
                raise cursor.fault(f"{name.decode()} must be one array, as `events_field` names it")
            found = True
            for _ in cursor.members("[", "]"):
                cursor.expect_object("an event, as a JSON object")
                events.write(cursor.value() + b"\n")
        if not found:
            raise cursor.fault(f"the document that ends here has no {name.decode()} field. Check `events_field`")
        start = b"{%s%s:" % (others, name)
        events.seek(0)
        for event in events:
            yield b"%s%s}" % (start, event[:-1])


def _number(text: str) -> orjson.Fragment:
    if not math.isfinite(float(text)):
        raise ValueError(f"{text[:30]} is not a number that JSON or BigQuery can hold")
    return orjson.Fragment(text)


_decode = json.JSONDecoder(parse_float=_number, parse_int=_number, parse_constant=_number).raw_decode


class _Cursor:
    """A position in a window that slides over the text."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self._lines_before = 0
        self._columns_before = 0

    def peek(self) -> str:
        """Move to the next character that is not white space and return it; empty at the end."""
        while not (token := _TOKEN.search(self._window, self._at)):
            self._at = len(self._window)
            if not self._slide():
                return ""
        self._at = token.start()
        return token[0]

    def expect_object(self, what: str) -> None:
        if self.peek() != "{":
            raise self._unexpected(what)

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stop before each member of an array or object; the caller reads it."""
        self._take(opening)
        if self.peek() == closing:
            self._take(closing)
            return
        yield
        while self._take("," + closing) == ",":
            yield

    def key(self) -> bytes:
        if self.peek() != '"':
            raise self._unexpected("a field name in double quotes")
        key = self.value()
        self._take(":")
        return key

    def value(self, if_too_large: str = "") -> bytes:
        """The next value, as compact JSON."""
        self.peek()
        value, end = self._parse(if_too_large)
        try:
            compact = orjson.dumps(value)
        except orjson.JSONEncodeError as error:
            if "Recursion" in str(error):
                raise self._too_deep() from None
            raise self.fault("the value that starts here is not valid Unicode: save the file as UTF-8") from None
        if max(len(compact), end - self._at) > MAX_EVENT_BYTES:
            raise self._too_large(if_too_large)
        self._at = end
        return compact

    def place(self, at: int | None = None) -> str:
        lines, columns = self._before(self._at if at is None else at)
        return f"line {lines + 1}, column {columns + 1}"

    def fault(self, why: str, at: int | None = None) -> BrokenFileError:
        return BrokenFileError(f"{self.place(at)}: {why}")

    def _parse(self, if_too_large: str) -> tuple[Any, int]:
        while True:
            if len(self._window) - self._at < _CHUNK // 16:
                self._slide()
            try:
                return _decode(self._window, self._at)
            except json.JSONDecodeError as error:
                cut_off = error.msg.startswith("Unterminated") or error.pos > len(self._window) - 16
                if cut_off and len(self._window) - self._at > MAX_EVENT_BYTES:
                    raise self._too_large(if_too_large) from None
                ahead = error.pos - self._at
                if not cut_off or not self._slide():
                    raise self.fault(f"invalid JSON ({error.msg.removesuffix(' at')})", self._at + ahead) from None
            except RecursionError:
                raise self._too_deep() from None
            except ValueError as error:
                raise self.fault(f"in the value that starts here, {error}") from None

    def _slide(self) -> bool:
        """Drop what has been read and add more text. False at the end of the file."""
        if more := self._text.read(_CHUNK):
            self._lines_before, self._columns_before = self._before(self._at)
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)

    def _before(self, at: int) -> tuple[int, int]:
        line_start = self._window.rfind("\n", 0, at) + 1
        columns = at - line_start if line_start else self._columns_before + at
        return self._lines_before + self._window.count("\n", 0, line_start), columns

    def _take(self, allowed: str) -> str:
        if not (token := self.peek()) or token not in allowed:
            raise self._unexpected(" or ".join(map(repr, allowed)))
        self._at += 1
        return token

    def _unexpected(self, expected: str) -> BrokenFileError:
        found = ascii(token) if (token := self.peek()) else "the end of the file"
        return self.fault(f"expected {expected}, found {found}")

    def _too_large(self, hint: str) -> BrokenFileError:
        return self.fault(f"the value that starts here is over the limit of {MAX_EVENT_BYTES // 10**6} MB.{hint}")

    def _too_deep(self) -> BrokenFileError:
        return self.fault("the value that starts here is nested deeper than the limit of 254 levels")
