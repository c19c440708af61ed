"""Read bqtools.yaml, and turn what is wrong with it into errors that give the file, line, key and value."""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import YAMLError

from bqtools.errors import ConfigError
from bqtools.text import nearest

FILE_NAME = "bqtools.yaml"
Keys = tuple[str | int, ...]
M = TypeVar("M", bound=BaseModel)

_ENVIRONMENT = re.compile(r"\$(\$?)(\{([A-Z_][A-Z0-9_]*)(?::-([^}]*))?\})")


class UnsetVariableError(ConfigError):
    """A `${NAME}` has no value."""


class _Constructor(SafeConstructor):
    """Leaves dates as text, so that quoting one changes nothing."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def find(path: Path | None) -> Path:
    """The file itself, the project file in a folder, or the nearest one from the working directory upwards."""
    if path is not None:
        candidates = [path / FILE_NAME if path.is_dir() else path]
    else:
        candidates = [Path(FILE_NAME), *(folder / FILE_NAME for folder in Path.cwd().parents)]
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    raise ConfigError(f"There is no {candidates[0]}: run `bqtools init`, or name a project file with --file.")


def yaml_error(path: Path, error: YAMLError) -> ConfigError:
    mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
    if not mark:
        return ConfigError(f"{path}: {str(error).splitlines()[0]}. Save the file as UTF-8 text.")
    problem = str(problem).partition(" with value")[0]
    line = b"".join(path.read_bytes().splitlines()[mark.line : mark.line + 1])
    hint = "use plain spaces (no tabs or no-break spaces), give each key once, and quote text that holds `: `"
    if b"{{" in line or re.search(rb"[\[,]\s*\*[_*?]", line):
        hint = "put quotes around text that holds `{{` or starts with `*`"
    return ConfigError(f"{path}:{mark.line + 1}: not valid YAML ({problem}): {hint}")


@dataclass(frozen=True)
class Document:
    """A project as written, before defaults and the environment are applied."""

    data: dict[str, Any]
    name: str = "The project"
    tree: Node | None = None
    target: str | None = None
    origins: Mapping[str, str] = field(default_factory=dict)
    """For each flow that `for_each` made, the key under which it is written."""

    @classmethod
    def read(cls, path: Path) -> "Document":
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        try:
            tree = yaml.compose(path.read_bytes())
            data = tree and yaml.constructor.construct_document(tree)
        except YAMLError as error:
            raise yaml_error(path, error) from error
        if not isinstance(data, dict):
            raise ConfigError(f"{path}: expected keys such as project, regions and flows; `bqtools init` shows them")
        try:
            json.dumps(data, skipkeys=True, default=str)
        except ValueError:
            raise ConfigError(f"{path}: an alias (*name) stands inside its own anchor (&name): move it out") from None
        return cls(data, str(path), tree)

    def error(self, keys: Keys, message: str) -> ConfigError:
        return ConfigError(self._describe(keys, message))

    def expand(self, value: Any, keys: Keys = ()) -> Any:
        """Replace `${NAME}` and `${NAME:-default}` from the environment; `$${NAME}` is the text itself."""

        def replace(match: re.Match[str]) -> str:
            escaped, braces, name, default = match.groups()
            found = f"${braces}" if escaped else os.environ.get(name) or default
            if found is None:
                message = f"the environment variable {name} is not set: set it, or write ${{{name}:-default}}"
                raise UnsetVariableError(self._describe(keys, message))
            return str(found)

        match value:
            case str():
                return _ENVIRONMENT.sub(replace, value)
            case list() if not _is_actions(keys):
                return [self.expand(item, (*keys, index)) for index, item in enumerate(value)]
            case dict() if not _is_headers(keys):
                return {key: self.expand(item, (*keys, key)) for key, item in value.items()}
        return value

    def validate(self, model: type[M], value: Any, keys: Keys = ()) -> M:
        try:
            return model.model_validate(self.expand(value, keys))
        except ValidationError as error:
            # A mistake in a flow with `for_each`, or in the defaults, is told once.
            faults: dict[tuple[Keys, str], Keys] = {}
            for each in _telling(error.errors()):
                place = (*keys, *each["loc"])
                faults.setdefault((self._as_written(place), _message(model, each)), place)
            lines = (self._describe(place, message) for (_, message), place in faults.items())
            raise ConfigError("\n".join(dict.fromkeys(lines))) from None

    def _as_written(self, keys: Keys) -> Keys:
        match keys:
            case ("flows", str(name), *rest) if name in self.origins:
                return ("flows", self.origins[name], *rest)
        return keys

    def _locate(self, keys: Keys) -> tuple[Keys, int, Node | None]:
        """Where a value was written. For a flow's key that may be the flow, the target or the defaults."""
        named, keys = keys, self._as_written(keys)
        places = [keys]
        if keys[:1] == ("flows",) and len(keys) > 2:
            places += [*(("targets", self.target or "", *each) for each in (named, keys)), ("defaults", *keys[2:])]
        walks = [_walk(self.tree, place) for place in places]
        # A target's `flows` is not a union's.
        walks[1:] = [walk for walk in walks[1:] if walk[0][:1] != ("targets",) or len(walk[0]) > 4]

        def rank(walk: tuple[Keys, int, Node | None]) -> tuple[bool, bool]:
            path = walk[0]
            has_the_key, is_in_target = path[-1:] == keys[-1:], path[:1] == ("targets",)
            return has_the_key, is_in_target

        path, line, node = max(walks, key=rank)
        if not path:
            return keys, 0, None
        if path[-1:] != keys[-1:]:
            return walks[0]  # It is written nowhere, so point at what should hold it.
        return path, line, node

    def _describe(self, keys: Keys, message: str) -> str:
        path, line, node = self._locate(keys)
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
        if isinstance(node, ScalarNode) and "headers" not in path:
            # A URL's password and query string may be secrets.
            shown = re.sub(r"(?<=://)[^/\s]*@|(?<=\?)\w+=\S+", "...", node.value)
            where += f" = {shown[:80]!r}"
        if self._as_written(keys) != keys:
            where += f" (in {keys[1]})"
        return ": ".join(filter(None, [f"{self.name}:{line}" if line else self.name, where, message]))


def _is_actions(keys: Keys) -> bool:
    """A flow's actions, which have a `${...}` of their own."""
    match keys:
        case (_, _, "actions"):
            return True
    return False


def _is_headers(keys: Keys) -> bool:
    """An output's headers. They hold secrets, which only `deliver` reads."""
    match keys:
        case (*_, "outputs", _, "headers"):
            return True
    return False


def _walk(node: Node | None, keys: Keys) -> tuple[Keys, int, Node | None]:
    """Follow the keys that exist, passing over those that only pydantic knows, such as a union member's name."""
    path: Keys = ()
    line = 0
    for depth, key in enumerate(keys):
        children: dict[str | int, tuple[Node, Node]] = {}
        if isinstance(node, MappingNode):
            children = {name.value: (name, value) for name, value in node.value if isinstance(name, ScalarNode)}
        elif isinstance(node, SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        if key in children:
            path, line, node = (*path, key), children[key][0].start_mark.line + 1, children[key][1]
        elif depth == 0 or (keys[0] == "targets" and depth < 4):
            break
    return path, line, node


def _telling(errors: Sequence[ErrorDetails]) -> list[ErrorDetails]:
    """Leave out noise: a union's members that plainly do not apply, and a key missing only because it is misspelt."""

    below: dict[Keys, list[ErrorDetails]] = {}
    for error in errors:
        for depth in range(len(error["loc"]) + 1):
            below.setdefault(error["loc"][:depth], []).append(error)

    def is_noise(error: ErrorDetails) -> bool:
        *parent, last = error["loc"] or ("",)
        others = [other for other in below[tuple(parent)] if other is not error]
        if error["type"] == "missing":
            return bool(difflib.get_close_matches(str(last), [str(other["loc"][-1]) for other in others], cutoff=0.7))
        is_member = bool(re.match(r"[A-Z]|function-|str$|list\[|dict\[", str(last)))
        return is_member and error["type"].endswith("_type") and any(not o["type"].endswith("_type") for o in others)

    return [error for error in errors if not is_noise(error)] or list(errors)


def _message(model: type[BaseModel], error: ErrorDetails) -> str:
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key. {nearest(str(error['loc'][-1]), _keys_at(model, error['loc'][:-1]))}"
        case "missing":
            return f"the key `{error['loc'][-1]}` is required"
        case "model_type" | "dict_type":
            return "expected keys with values"
        case "string_type":
            return "expected text: put the value in quotes"
    return error["msg"].removeprefix("Value error, ")


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _keys_at(model: type[BaseModel], location: Keys) -> list[str]:
    models = [model]
    for key in location:
        fields = [f for m in models for name, f in m.model_fields.items() if key in (name, f.alias)]
        models = [inner for field in fields for inner in _models_in(field.annotation)] or models
    names = (f.alias if f.alias and "-" in f.alias else name for m in models for name, f in m.model_fields.items())
    return list(dict.fromkeys(names))
