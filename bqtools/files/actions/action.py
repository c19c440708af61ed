"""What all actions share."""

from abc import abstractmethod
from typing import Annotated, Literal

from pydantic import ConfigDict, model_validator

from bqtools.files.actions.pipeline import Pipeline, Problem
from bqtools.library.options import ANY_CASE, Options

OnBadValue = Annotated[Literal["fail", "drop", "keep"], ANY_CASE]


class Hyphenated(Options):
    model_config = ConfigDict(alias_generator=lambda name: name.strip("_").replace("_", "-"), serialize_by_alias=True)

    @classmethod
    def written_keys(cls) -> list[str]:
        return [str(field.alias) for field in cls.model_fields.values()]

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: object) -> object:
        for key in value if isinstance(value, dict) else ():
            if key not in cls.written_keys():
                raise ValueError(f"{key!r} is not an option here: use {', '.join(cls.written_keys())}")
        return value


class Action(Hyphenated):
    description: str | None = None
    """A note for readers. It changes nothing."""

    @abstractmethod
    def apply(self, pipeline: Pipeline) -> None:
        """Add this action's SQL. Raises ValueError if it does not fit the actions before it."""


def handle(problems: list[Problem], on_failure: OnBadValue, pipeline: Pipeline) -> None:
    if on_failure == "fail":
        pipeline.fail(problems)
    elif on_failure == "drop":
        pipeline.keep(" AND ".join(f"NOT ({each.condition})" for each in problems))
