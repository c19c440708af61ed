"""The actions that set the value of a field: `convert`, `time` and `add`."""

from datetime import date, datetime
from typing import Annotated

import pydantic
from pydantic import AfterValidator, BeforeValidator, FiniteFloat, StrictBool, StrictInt

from bqtools.files.actions.action import Action, OnBadValue, handle
from bqtools.files.actions.paths import FieldName, parse_path, show
from bqtools.files.actions.pipeline import Layer, Pipeline, Problem
from bqtools.files.actions.text import template_sql
from bqtools.files.actions.values import NOUNS, Kind, describe_mismatch
from bqtools.library.options import TimeZone
from bqtools.sql import literal

_OTHERWISE = "or set on-failure to drop or keep"
_TYPE_NAMES = {
    **{"string": "str", "number": "num", "numeric": "num", "integer": "int", "int64": "int"},
    **{"float64": "float", "boolean": "bool"},
}
_PER_SECOND = {"epoch_secs": 1, "epoch_msecs": 10**3, "epoch_usecs": 10**6, "epoch_nsecs": 10**9}
_FORMAT_NAMES = {"iso": "default_iso", "epoch_millis": "epoch_msecs", "epoch_micros": "epoch_usecs"}
# Each format that is not a pattern, as output: its type and its SQL.
_OUTPUTS: dict[str, tuple[Kind, str]] = {
    "default_iso": ("timestamp", "{time}"),
    "date": ("date", "DATE({time}, {zone})"),
    "epoch_secs": ("int", "UNIX_SECONDS({time})"),
    "epoch_msecs": ("int", "UNIX_MILLIS({time})"),
    "epoch_usecs": ("int", "UNIX_MICROS({time})"),
    "epoch_nsecs": ("num", "CAST(UNIX_MICROS({time}) AS NUMERIC) * 1000"),
}


def _time_format(name: str) -> str:
    name = _FORMAT_NAMES.get(name, name)
    if name not in _OUTPUTS and "%" not in name:
        raise ValueError(f"{name!r} is not a time format: use {', '.join(_OUTPUTS)}, or a pattern such as %Y%m%d")
    return name


def _type_name(written: object) -> str:
    name = _TYPE_NAMES.get(str(written).lower(), str(written).lower())
    if name not in NOUNS:
        raise ValueError(f"{written!r} is not a type: use {', '.join(NOUNS)}")
    return name


TimeFormat = Annotated[str, AfterValidator(_time_format)]
TypeName = Annotated[Kind, BeforeValidator(_type_name)]


class Convert(Action):
    fields: Annotated[dict[FieldName, TypeName], pydantic.Field(min_length=1)]
    """The new type of each field."""
    on_failure: OnBadValue = "fail"
    """For a value that will not convert: fail its date, drop the event, or keep the event with NULL."""

    def apply(self, pipeline: Pipeline) -> None:
        sources = {path: pipeline.peek(path) for path in map(parse_path, self.fields)}
        problems = []
        for (path, source), kind in zip(sources.items(), self.fields.values(), strict=False):
            result = pipeline.assign(path, pipeline.values.convert(source, kind), kind, source.origin)
            message = f"{describe_mismatch(path, kind)}: correct the file, choose another type, {_OTHERWISE}"
            is_bad = f"{pipeline.values.exists(source)} AND {result.column} IS NULL"
            problems.append(Problem(is_bad, literal(message), source))
        handle(problems, self.on_failure, pipeline)


class Time(Action):
    input_field: FieldName
    input_formats: list[TimeFormat] = pydantic.Field(["default_iso"], min_length=1)
    """Tried in order."""
    input_timezone: TimeZone = "UTC"
    """For text that names no zone."""
    output_field: FieldName | None = None
    """By default the input field."""
    output_format: TimeFormat = "default_iso"
    output_timezone: TimeZone = "UTC"
    """For `date` and for patterns."""
    on_failure: OnBadValue = "fail"

    def apply(self, pipeline: Pipeline) -> None:
        path = parse_path(self.input_field)
        source = pipeline.read(path)
        text, number, unit, time = (pipeline.new_column((name,)) for name in ("text", "number", "unit", "time"))
        scalar = pipeline.values.scalar(source)
        pipeline.select(Layer(add={text: scalar, number: f"SAFE_CAST({scalar} AS NUMERIC)"}))
        pipeline.select(Layer(add={unit: pipeline.values.macros.epoch_unit(number, _PER_SECOND)}))
        attempts = [self._attempt(name, text, number, unit, pipeline) for name in self.input_formats]
        pipeline.select(Layer(add={time: f"COALESCE({', '.join(attempts)})"}))

        formats = ", ".join(self.input_formats)
        wrong_unit = (
            f"CONCAT({literal(f'{show(path)} gives an absurd year as {formats}: set input-formats to ')}, {unit})"
        )
        no_match = literal(f"{show(path)} is not a time in {formats}: add its format to input-formats, {_OTHERWISE}")
        is_bad = f"{pipeline.values.exists(source)} AND {time} IS NULL"
        if _PER_SECOND.keys() & set(self.input_formats):
            # A wrong unit is a mistake in the action, which would otherwise drop or empty every event.
            pipeline.fail([Problem(f"{is_bad} AND {unit} IS NOT NULL", wrong_unit, source)])
        handle([Problem(is_bad, no_match, source)], self.on_failure, pipeline)

        kind, sql = _OUTPUTS.get(self.output_format, ("str", "FORMAT_TIMESTAMP({pattern}, {time}, {zone})"))
        sql = sql.format(time=time, zone=literal(self.output_timezone), pattern=literal(self.output_format))
        pipeline.assign(parse_path(self.output_field or self.input_field), sql, kind)

    def _attempt(self, name: str, text: str, number: str, unit: str, pipeline: Pipeline) -> str:
        macros, zone = pipeline.values.macros, literal(self.input_timezone)
        if per_second := _PER_SECOND.get(name):
            micros = (
                f"DIV(CAST({number} AS INT64), 1000)" if per_second > 10**6 else f"{number} * {10**6 // per_second}"
            )
            return f"IF({unit} = '{name}' OR {number} = 0, TIMESTAMP_MICROS(CAST({micros} AS INT64)), NULL)"
        if name == "default_iso":
            return str(macros.timestamp(text, self.input_timezone))
        if name == "date":
            return f"SAFE.TIMESTAMP({macros.date(text)}, {zone})"
        return f"SAFE.PARSE_TIMESTAMP({literal(name)}, {text}, {zone})"


def _constant(value: object) -> object:
    """YAML reads an unquoted date as a date, and an unquoted `{{name}}` as a map."""
    if isinstance(value, date | datetime):
        return value.isoformat()
    if not isinstance(value, str | int | float):
        raise ValueError('write text, a number, true or false, and put a {{variable}} in quotes: "{{name}}"')
    return value


Constant = Annotated[
    StrictBool | Annotated[StrictInt, pydantic.Field(ge=-(2**63), lt=2**63)] | FiniteFloat | str,
    BeforeValidator(_constant),
]


class Add(Action):
    output_fields: Annotated[dict[FieldName, Constant], pydantic.Field(min_length=1)]
    """The value of each new field. Text may hold `{{variable}}`, `${field}` and `${field||default}`."""

    def apply(self, pipeline: Pipeline) -> None:
        for name, value in self.output_fields.items():
            kind: Kind
            match value:
                case str():
                    sql, kind = template_sql(value, pipeline), "str"
                case bool():
                    sql, kind = literal(value), "bool"
                case _:
                    sql, kind = literal(value), "int" if isinstance(value, int) else "float"
            pipeline.assign(parse_path(name), sql, kind)
