"""local-bigquery's script parser, made to keep every piece of text as it was written."""

import functools
import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import sqlglot
from local_bigquery.errors import BigQueryError, syntax_error
from local_bigquery.sql import script
from sqlglot import TokenType

LITERALS = {TokenType.RAW_STRING, TokenType.BYTE_STRING}
TRANSACTION = re.compile(r"(BEGIN|COMMIT|ROLLBACK)(\s+TRANSACTION)?", re.IGNORECASE)
OPENS_FIELDS = re.compile(r"\b(STRUCT|TABLE)\s*<", re.IGNORECASE)
CLAUSES = {"RETURNS", "AS", "OPTIONS", "LANGUAGE", "BEGIN"}


@dataclass
class Header:
    """The parts of a statement that creates or drops a routine."""

    words: list[str]
    name: str
    arguments: list[str] = field(default_factory=list)
    clauses: dict[str, str] = field(default_factory=dict)
    body: list[Any] = field(default_factory=list)


class Parser(script.Parser):  # type: ignore[misc]
    i: int

    def word(self, offset: int = 0) -> str | None:
        index = self.i + offset
        if 0 < index < len(self.tokens) and (
            self.tokens[index].token_type in LITERALS or self.tokens[index - 1].token_type == TokenType.DOT
        ):
            return ""
        return super().word(offset)  # type: ignore[no-any-return]

    def scan(self, stops: Any = frozenset()) -> list[str]:
        """Split at commas, but not at those inside a type's angle brackets."""
        pieces: list[str] = super().scan(stops)
        items, depth = pieces[:1], 0
        for before, piece in itertools.pairwise(pieces):
            depth = _angles(before, depth) if depth or OPENS_FIELDS.search(before) else 0
            items.append(f"{items.pop()}, {piece}" if depth else piece)
        return items

    def statement(self) -> Any:
        start, first = self.i, self.word()
        if first in ("CREATE", "DROP") and (routine := self.routine()):
            statement = routine
        elif first in ("DECLARE", "SET"):
            statement = self.declare() if first == "DECLARE" else self.set()
        else:
            statement = super().statement()
        statement.source = self.text(start, self.i)
        if statement.kind == "SQL" and (match := TRANSACTION.fullmatch(statement.text)):
            statement.kind, statement.text = "TRANSACTION", match[1].upper()
        return statement

    def name(self) -> str:
        self.i += 1
        return str(self.tokens[self.i - 1].text)

    def declare(self) -> Any:
        self.take("DECLARE")
        names = [self.name()]
        while self.word() == ",":
            self.take(",")
            names.append(self.name())
        kind = self.until({"DEFAULT"})
        self.i += self.word() == "DEFAULT"
        return script.Statement("DECLARE", self.until(), names=names, items=[(kind, None)])

    def set(self) -> Any:
        self.take("SET")
        names = [name for name, _ in self.arguments()] if self.word() == "(" else [self.until({"="})]
        self.take("=")
        return script.Statement("SET", self.until(), names=names)

    def execute(self) -> Any:
        statement = super().execute()
        written = [f"{value} AS {alias}" if alias else value for value, alias in statement.items]
        found = [(item, re.fullmatch(r"(?is)(.*\S)\s+AS\s+`?(\w+)`?", item)) for item in written]
        statement.items = [match.groups() if match else (item, None) for item, match in found]
        return statement

    def routine(self) -> Any:
        start, words = self.i, []
        while (word := self.word()) in ("CREATE", "DROP", "OR", "REPLACE", "TEMP", "TEMPORARY", "TABLE"):
            words.append(word)
            self.i += 1
        if word not in ("FUNCTION", "PROCEDURE"):
            self.i = start
            return None
        words.append(self.name().upper())
        while self.word() in ("IF", "NOT", "EXISTS"):
            words.append(self.name().upper())
        header = Header(words, self.until({"("}))
        if self.word() == "(":
            header.arguments = [argument for argument, _ in self.arguments()]
        while (word := self.word()) in CLAUSES:
            header.clauses[word] = self.clause(header)
        if "LANGUAGE" in header.clauses or (self.word() not in (";", None)):
            self.i = start
            return None
        temporary = "TEMP" in words or "TEMPORARY" in words
        statement = script.Statement("TEMP_ROUTINE" if temporary else "ROUTINE")
        statement.header = header
        return statement

    def clause(self, header: Header) -> str:
        start, word = self.i, self.word()
        if word == "BEGIN":
            header.body = [self.begin()]
            return str(self.text(start, self.i))
        self.i += 1
        if word == "AS" and "TABLE" in header.words and not self.is_parenthesized():
            return str(self.until())
        if word in ("AS", "OPTIONS") and self.word() == "(":
            self.arguments()
            return str(self.sql[self.tokens[start + 1].end + 1 : self.tokens[self.i - 1].start]).strip()
        return str(self.until(CLAUSES))

    def is_parenthesized(self) -> bool:
        start = self.i
        if self.word() == "(":
            self.arguments()
        whole, self.i = self.i > start and self.word() in (";", None, "OPTIONS"), start
        return whole


@functools.lru_cache(maxsize=2000)
def _angles(text: str, depth: int) -> int:
    """Count the angle brackets of types that are open at the end of `text`, given those open at its start."""
    words = [token.text.upper() for token in script.Tokenizer().tokenize(text)]
    for before, word in zip(["", *words], words, strict=False):
        depth += word == "<" and (depth > 0 or before in ("STRUCT", "ARRAY", "TABLE"))
        depth -= word == ">" and depth > 0
    return depth


@functools.lru_cache(maxsize=2000)
def parse_script(text: str) -> list[Any]:
    try:
        return list(Parser(text).block(set()))
    except sqlglot.errors.TokenError as error:
        raise syntax_error(error, text) from error
    except IndexError as error:
        raise BigQueryError("invalidQuery", "Syntax error: Unexpected end of script") from error


@functools.lru_cache(maxsize=2000)
def split_create(text: str) -> tuple[str, str | None]:
    """Split `CREATE ... AS query` into the part before AS and the query."""
    parser = Parser(text)
    head = parser.until({"AS"})
    if parser.word() != "AS" or parser.word(1) == "OF":
        return text, None
    return head, text[parser.tokens[parser.i + 1].start :]
