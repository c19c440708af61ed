"""The ids inside `execution_options`."""

from collections.abc import Callable, Mapping
from typing import Any

TABLE_KEYS = ("additional_sources", "lookups", "allow_history_loss")
ID_KEYS = (*TABLE_KEYS, "assertions")
_NESTED_KEYS = ("table", "function", "reads")


def in_project(text: str, project: str) -> str:
    """`dataset.name` is in the project. Anything else stays as it is."""
    is_short = text.count(".") == 1 and ":" not in text
    return f"{project}.{text.strip().strip('`')}" if is_short else text


def with_ids(options: Mapping[str, Any], keys: tuple[str, ...], change: Callable[[str], str]) -> dict[str, Any]:
    """The options with each id under these keys changed. They need not be valid yet."""

    def changed(item: object) -> object:
        match item:
            case str():
                return change(item)
            case list():
                return list(map(changed, item))
            case dict():
                return {key: changed(value) if key in _NESTED_KEYS else value for key, value in item.items()}
        return item

    return {key: changed(value) if key in keys and isinstance(value, list) else value for key, value in options.items()}


def lookups_by_table(*lists: list[Any]) -> dict[str, dict[str, Any]]:
    """Each lookup as an object. Where lists name the same table, the keys of the later one win."""
    merged: dict[str, dict[str, Any]] = {}
    for lookup in ({"table": item} if isinstance(item, str) else item for items in lists for item in items):
        merged[lookup["table"]] = {**merged.get(lookup["table"], {}), **lookup}
    return merged


def combined_lookups(*lists: list[Any]) -> list[Any]:
    return [lookup if len(lookup) > 1 else table for table, lookup in lookups_by_table(*lists).items()]
