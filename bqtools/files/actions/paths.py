"""Field paths, such as `events.items[0].price`, and the columns that they become."""

import re
from typing import Annotated

from pydantic import AfterValidator

from bqtools.errors import ConfigError

Path = tuple[str | int, ...]

_SEGMENT = re.compile(r"(?:`([^`]+)`|([^.`\[\]]+))((?:\[\d{1,9}\])*)")
_MAX_COLUMN_LENGTH = 128  # of a table function's output
_BARRED_PREFIXES = ("_table_", "_file_", "_partition", "_row_timestamp", "__root__", "_colidentifier")

# The arrays of the GA4 export. Compiling is offline, so only these are known to be arrays when columns get their types.
_KEY_VALUE_ARRAYS = {"event_params", "user_properties", "item_params"}
_ARRAYS = {"items", *_KEY_VALUE_ARRAYS}
_SLOTS = {"string_value", "int_value", "float_value", "double_value", "set_timestamp_micros"}


def parse_path(name: str) -> Path:
    """Split a name at its dots. Backticks keep a part whole, and `[0]` picks an element."""
    if not re.fullmatch(rf"{_SEGMENT.pattern}(?:\.{_SEGMENT.pattern})*", name) or re.search(r"[\x00-\x1f]", name):
        raise ValueError(f"{name!r} is not a field path: write names between dots, as in device.category")
    path: list[str | int] = []
    for quoted, plain, indexes in _SEGMENT.findall(name):
        path += [quoted or plain, *map(int, re.findall(r"\d+", indexes))]
    return tuple(path)


FieldName = Annotated[str, AfterValidator(lambda name: parse_path(name) and name)]


def show(path: Path) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)[1:]


def is_under(path: Path, parent: Path) -> bool:
    """True also for the parent itself."""
    return path[: len(parent)] == parent


def column_name(path: Path) -> str:
    """`events.name` gives `events_name`, and `@timestamp` gives `timestamp`."""
    name = "_".join(re.findall(r"\w+", show(path)))
    name = re.sub(r"[^\x00-\x7f]", lambda match: f"u{ord(match[0]):04x}", name)
    name = f"_{name}" if name[:1].isdigit() else name
    if not 0 < len(name) <= _MAX_COLUMN_LENGTH or name.lower().startswith(_BARRED_PREFIXES):
        raise ConfigError(f"actions: BigQuery allows no column {name!r} for the field {show(path)!r}: rename the field")
    return name


def json_path(path: Path) -> str | None:
    """The path as a JSONPath, or None if it holds a name that JSONPath cannot quote."""
    if re.search(r'["\\]', show(path)):
        return None
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f'."{part}"' for part in path)


def names_entry_member(rest: Path) -> bool:
    """Whether these last parts of a path mean each entry's own `key` or `value`, rather than the entry of that name."""
    return rest == ("key",) or (len(rest) == 2 and rest[0] == "value" and rest[1] in _SLOTS)


def is_known_array(path: Path) -> bool:
    return path[-1] in _ARRAYS


def crosses_known_array(rest: Path) -> bool:
    """Whether a path gives one value for each element of a GA4 array."""
    return any(
        isinstance(rest[i + 1], str)
        and (part == "items" or (part in _KEY_VALUE_ARRAYS and names_entry_member(rest[i + 1 :])))
        for i, part in enumerate(rest[:-1])
    )
