"""The actions that test each event: `filter` and `assert`."""

from dataclasses import replace
from typing import Annotated, Literal

import pydantic

from bqtools.files.actions.action import Action, Hyphenated
from bqtools.files.actions.pipeline import Layer, Pipeline, Problem
from bqtools.files.actions.text import fill_variables
from bqtools.library.options import ANY_CASE
from bqtools.sql import literal

Expression = Annotated[str, pydantic.Field(min_length=1, max_length=100_000)]


def _evaluate(expression: str, pipeline: Pipeline, *, matters_if: str) -> str:
    """The column that holds a condition's result. A value that will not convert fails the event if `matters_if`."""
    from bqtools.files.actions.expressions import Condition  # the SQL parser is slow to import

    condition = Condition(expression, pipeline)
    result = pipeline.new_column(("passes",))
    pipeline.select(Layer(add={result: f"({condition.sql})"}))
    problems = dict.fromkeys(condition.problems)
    pipeline.fail([replace(each, condition=f"{result} {matters_if} AND {each.condition}") for each in problems])
    return result


class How(Hyphenated):
    expression: Expression
    """Events stay if it is true."""


class Filter(Action):
    how: How

    def apply(self, pipeline: Pipeline) -> None:
        pipeline.keep(_evaluate(self.how.expression, pipeline, matters_if="IS NOT FALSE"))


class Assert(Action):
    condition: Expression
    """It must be true for every event. NULL is not true."""
    message: Annotated[str, pydantic.Field(max_length=500)] | None = None
    """What to say if it is not; by default the condition."""
    on_failure: Annotated[Literal["fail", "drop"], ANY_CASE] = "fail"
    """`fail` keeps the event's whole date out of the table; `drop` only the event."""

    def apply(self, pipeline: Pipeline) -> None:
        passes = _evaluate(self.condition, pipeline, matters_if="IS TRUE")
        if self.on_failure == "drop":
            pipeline.keep(passes)
        else:
            message = fill_variables(self.message or "", pipeline.context.variables)
            pipeline.fail([Problem(f"{passes} IS NOT TRUE", literal(message or f"{self.condition[:400]} is not true"))])
