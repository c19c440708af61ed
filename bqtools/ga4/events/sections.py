"""The nested options of `ga4_events`."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AliasChoices,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from bqtools.library.options import ANY_CASE, Days, Options
from bqtools.sql import ResourceId, identifier

DAY_MS = 86_400_000
EITHER_SPELLING = ConfigDict(
    alias_generator=to_camel, validate_by_name=True, validate_by_alias=True, loc_by_alias=True, defer_build=True
)


def column_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name):
        raise ValueError(f"{name!r} is not a plain name: use up to 128 letters, digits and _, with no digit first")
    if name.lower() in ("start_date", "end_date"):
        raise ValueError(f"a column called {name} would hide the transform's argument: choose another name")
    return name


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[str, AfterValidator(column_name)]
Names = Annotated[list[Name], Field(min_length=1), BeforeValidator(_listed)]


class Section(Options):
    model_config = EITHER_SPELLING


class ExportTypes(Section):
    daily: bool = True
    fresh: bool = False
    intraday: bool = True

    @property
    def kinds(self) -> list[str]:
        return [kind for kind, is_on in self if is_on]

    @model_validator(mode="after")
    def _some(self) -> Self:
        if not self.kinds:
            raise ValueError("turn on at least one of daily, fresh and intraday")
        return self


class Finality(Section):
    detection_method: Annotated[Literal["day_threshold", "export_type"], ANY_CASE] = "day_threshold"
    day_threshold: Days = 3


class PromotedParam(Section):
    name: Text
    type: Annotated[Literal["string", "int", "int64", "double", "float", "float64"], ANY_CASE] = "string"
    column_name: Name | None = None

    @property
    def column(self) -> str:
        return self.column_name or self.name

    @model_validator(mode="after")
    def _has_a_column(self) -> Self:
        try:
            column_name(self.column)
        except ValueError as error:
            raise ValueError(f"{error}, by setting column_name") from None
        return self


class ListAttribution(Section):
    lookback_type: Annotated[Literal["session", "time"], ANY_CASE]
    lookback_time_ms: Annotated[int, Field(ge=1, le=3660 * DAY_MS)] | None = None

    @property
    def by_time(self) -> bool:
        return self.lookback_type == "time"

    @property
    def days(self) -> int:
        """How many earlier dates can hold the choice of list."""
        return math.ceil((self.lookback_time_ms or 0) / DAY_MS) if self.by_time else 0

    @model_validator(mode="after")
    def _has_a_time(self) -> Self:
        if self.by_time and not self.lookback_time_ms:
            raise ValueError("lookback_type TIME needs lookback_time_ms, such as 86400000 for a day")
        return self


def _lookup_id(value: Any) -> Any:
    """Dataform writes a table as {database, schema, name}."""
    if isinstance(value, dict) and {"schema", "name"} <= value.keys() <= {"database", "schema", "name"}:
        return ".".join(str(value[key]) for key in ("database", "schema", "name") if key in value)
    return value


class Enrichment(Section):
    name: Name
    level: Annotated[Literal["row", "item"], ANY_CASE] = "row"
    source: Annotated[str, BeforeValidator(_lookup_id)]
    join_key: Names
    columns: Names
    dedupe: bool = False
    on_change: Annotated[Literal["rebuild", "keep"] | None, ANY_CASE] = None

    @property
    def cte(self) -> str:
        return f"enrich_{self.name}"

    def table(self, project: str) -> ResourceId:
        """The lookup table. `dataset.name` lies in `project`."""
        return ResourceId.parse(f"{project}.{self.source}" if self.source.count(".") == 1 else self.source)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        self.table("any-project")
        if both := {name.lower() for name in self.join_key} & {name.lower() for name in self.columns}:
            raise ValueError(f"{min(both)} is both a join key and a column: remove it from columns")
        return self


class Selection(Section):
    columns: dict[Text, Text] = {}
    """Expressions by column name. A name that starts with `[sql]` adds its expression with no alias."""
    sql: Text | None = None

    def __str__(self) -> str:
        aliased = [
            sql if name.startswith("[sql]") else f"{sql}\n    AS {identifier(name)}"
            for name, sql in self.columns.items()
        ]
        return "\n  , ".join([*aliased, *filter(None, [self.sql])])


class Join(Section):
    type: Annotated[Literal["left", "inner", "right", "full", "cross"], ANY_CASE] = "left"
    table: Text
    on: Text | None = None
    """A condition, with or without ON before it, or `USING (...)`."""

    def __str__(self) -> str:
        keyword = "" if not self.on or re.match(r"(?i)on\s|using\s*\(", self.on) else "ON "
        return f"{self.type.upper()} JOIN {self.table} {keyword}{self.on or ''}"


class Step(Section):
    name: Name
    query: Text | None = None
    select: Text | Selection | None = None
    from_: Text | None = Field(None, alias="from")
    joins: Text | list[Join] = []
    where: Text | None = None
    group_by: Text | None = Field(None, validation_alias=AliasChoices("groupBy", "group by"))
    having: Text | None = None
    qualify: Text | None = None
    order_by: Text | None = Field(None, validation_alias=AliasChoices("orderBy", "order by"))
    limit: Annotated[int, Field(ge=0)] | None = None

    @property
    def sql(self) -> str:
        if self.query:
            return self.query.removesuffix(";")
        joins = self.joins if isinstance(self.joins, str) else "\n".join(map(str, self.joins))
        clauses = {
            "SELECT ": self.select,
            "FROM ": self.from_,
            "": joins or None,
            "WHERE ": self.where,
            "GROUP BY ": self.group_by,
            "HAVING ": self.having,
            "QUALIFY ": self.qualify,
            "ORDER BY ": self.order_by,
            "LIMIT ": self.limit,
        }
        return "\n".join(f"{keyword}{text}" for keyword, text in clauses.items() if text is not None)

    @model_validator(mode="after")
    def _has_one_shape(self) -> Self:
        is_raw = self.query and self.model_fields_set == {"name", "query"}
        is_structured = not self.query and self.select and str(self.select) and self.from_
        if not (is_raw or is_structured):
            raise ValueError("give a step either query alone, or select and from")
        return self
