"""What users add to the default channel rules: their own sources, and channels that go first."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from bqtools.library.options import Options

Text = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\\\x00-\x1f]+$")]
Patterns = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
SourceLists = dict[Literal["search", "social", "video", "shopping"], Annotated[list[Text], Field(min_length=1)]]


class CustomChannel(Options):
    """Every field that is given must match one of its patterns: whole, in any case, with `*` for any text."""

    name: Text
    """The channel's name."""
    source: Patterns = []
    """Patterns for the source."""
    medium: Patterns = []
    """Patterns for the medium."""
    campaign: Patterns = []
    """Patterns for the campaign."""

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self.patterns():
            raise ValueError(f"channel {self.name!r} would match everything: give it a source, medium or campaign")
        return self

    def patterns(self) -> dict[str, str]:
        """A regular expression for each field that is given."""
        fields = {"source": self.source, "medium": self.medium, "campaign": self.campaign}
        return {
            field: "(?is)^(" + "|".join(".*".join(map(re.escape, p.split("*"))) for p in patterns) + ")$"
            for field, patterns in fields.items()
            if patterns
        }
