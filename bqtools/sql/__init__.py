"""Ids, identifiers and literals: the one place where Python turns text into SQL."""

import json
import re
from dataclasses import dataclass
from datetime import date

# RE2 and Python read these patterns alike; `parse_resource_id` is rendered from them.
PROJECT_PATTERN = r"(?:[a-z0-9][a-z0-9.-]*\.[a-z]+:)?[a-z](?:[a-z0-9_-]{0,61}[a-z0-9])?"
BACKTICKS_PATTERN = r"^`|`$|`?([.:])`?"
_RESOURCE_ID = re.compile(rf"({PROJECT_PATTERN})[.:]([A-Za-z0-9_]{{1,1024}})\.([\w -]+(?:(?<=_)\*)?)")


@dataclass(frozen=True)
class ResourceId:
    """A table or routine, as `project.dataset.name`."""

    project: str
    dataset: str
    name: str

    @classmethod
    def parse(cls, text: str) -> "ResourceId":
        """Read an id, with or without backticks. Raises ValueError, so that it can serve as a validator."""
        match = _RESOURCE_ID.fullmatch(re.sub(BACKTICKS_PATTERN, r"\1", text.strip()))
        if not match:
            raise ValueError(f"{text!r} is not an id: write it as project.dataset.name")
        project, dataset, name = match.groups()
        return cls(project, dataset, name.removesuffix("*"))

    @property
    def dataset_id(self) -> str:
        return f"{self.project}.{self.dataset}"

    @property
    def is_sharded(self) -> bool:
        return self.name.endswith("_")

    def sibling(self, name: str) -> "ResourceId":
        """Another name in the same dataset."""
        return ResourceId(self.project, self.dataset, name)

    def __str__(self) -> str:
        return f"{self.dataset_id}.{self.name}"


def identifier(name: object) -> str:
    """A name or id in backticks. No legal BigQuery name holds a backtick, a backslash or a line break."""
    text = str(name)
    if not text or re.search(r"[`\\\x00-\x1f]", text):
        raise ValueError(f"{text!r} cannot be a BigQuery name: remove backticks, backslashes and line breaks")
    return f"`{text}`"


def literal(value: object) -> str:
    """A GoogleSQL literal for None, a bool, a number, text, a date, a list of those, or a dict (as JSON)."""
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case int() | float():
            return repr(value)
        case str():
            # GoogleSQL knows every escape that JSON writes.
            return json.dumps(value, ensure_ascii=False)
        case date():
            return f"DATE '{value.isoformat()[:10]}'"
        case list() | tuple():
            return f"[{', '.join(map(literal, value))}]"
        case dict():
            return f"JSON {literal(json.dumps(value, ensure_ascii=False, sort_keys=True, default=str))}"
    raise TypeError(f"{value!r} has no SQL literal")


def readable_json(value: dict[str, object]) -> str:
    """A JSON literal for people to read: its keys stay in order, and its own quotes need no escape."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return "JSON '" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
