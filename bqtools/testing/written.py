"""YAML as it was written. A value stays text until its column's type is known, so `007` and `1.10` lose nothing."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError

from bqtools.config.document import yaml_error
from bqtools.errors import ConfigError
from bqtools.text import nearest

_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def error(self, message: str) -> ConfigError:
        return ConfigError(f"{self.file}:{self.line}: {message}")


@dataclass(frozen=True)
class Scalar:
    place: Place
    text: str
    is_quoted: bool = False
    is_null: bool = False
    is_base64: bool = False


@dataclass(frozen=True)
class Items:
    place: Place
    items: list["Written"]


@dataclass(frozen=True)
class Keys:
    place: Place
    values: dict[str, "Written"]
    places: dict[str, Place]
    """Of the keys."""

    def allow_only(self, known: Collection[str]) -> None:
        for key in self.values:
            if key not in known:
                raise self.places[key].error(f"unknown key `{key}`. {nearest(key, list(known))}")

    def get(self, key: str) -> "Written | None":
        """A key with no value says nothing."""
        value = self.values.get(key)
        return None if is_null(value) else value


Written = Scalar | Items | Keys


def is_null(value: Written | None) -> bool:
    return value is None or (isinstance(value, Scalar) and value.is_null)


def as_text(value: Written, what: str) -> str:
    if not isinstance(value, Scalar) or value.is_null:
        raise value.place.error(f"expected {what}")
    return value.text


def as_items(value: Written, what: str) -> list[Written]:
    if not isinstance(value, Items):
        raise value.place.error(f"expected {what}")
    return value.items


def as_keys(value: Written, what: str) -> Keys:
    if not isinstance(value, Keys):
        raise value.place.error(f"expected {what}")
    return value


def read_documents(path: Path, name: str) -> list[Written]:
    """The file's documents that are not empty. Errors call the file `name`."""
    try:
        trees = list(YAML(typ="safe", pure=True).compose_all(path.read_bytes()))
    except YAMLError as error:
        raise yaml_error(Path(name), error) from error
    documents = [_written(tree, name, ()) for tree in trees]
    return [document for document in documents if not is_null(document)]


def _written(node: Node, file: str, around: tuple[Node, ...]) -> Written:
    place = Place(file, node.start_mark.line + 1)
    if any(node is outer for outer in around):
        raise place.error("an alias (*name) stands inside its own anchor (&name): move it out")
    if isinstance(node, SequenceNode):
        return Items(place, [_written(item, file, (*around, node)) for item in node.value])
    if isinstance(node, MappingNode):
        return _keys(node, place, (*around, node))
    if not str(node.tag).startswith(_TAG):
        raise place.error(f"unknown tag {node.tag}: put text that starts with `!` in quotes")
    assert isinstance(node, ScalarNode)
    return Scalar(place, node.value, bool(node.style), node.tag == f"{_TAG}null", node.tag == f"{_TAG}binary")


def _keys(node: MappingNode, place: Place, around: tuple[Node, ...]) -> Keys:
    own, merged = Keys(place, {}, {}), Keys(place, {}, {})
    for key_node, value_node in node.value:
        key, value = _written(key_node, place.file, around), _written(value_node, place.file, around)
        if not isinstance(key, Scalar):
            raise key.place.error("expected a name before the colon; Jinja's braces have no meaning in a test")
        if key_node.tag == f"{_TAG}merge":
            for each in reversed(value.items if isinstance(value, Items) else [value]):
                shared = as_keys(each, "keys with values after `<<`")
                merged.values.update(shared.values)
                merged.places.update(shared.places)
        elif key.text in own.values:
            raise key.place.error(f"`{key.text}` is given twice: remove one, or put a `---` line between two tests")
        else:
            own.values[key.text], own.places[key.text] = value, key.place
    return Keys(place, merged.values | own.values, merged.places | own.places)
