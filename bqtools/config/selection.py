"""Choose flows by name, pattern and tag, with `+` for what lies upstream or downstream of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from bqtools.config.flow import Flow
from bqtools.errors import ConfigError
from bqtools.text import nearest


def is_pattern(text: str) -> bool:
    return not set("*?[").isdisjoint(text)


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    if found := [name for name in names if fnmatchcase(name, pattern)]:
        return found
    raise ConfigError(f"No flow matches `{pattern}`. {nearest(pattern, names)}")


def selected(flows: Sequence[Flow], selectors: Iterable[str], tags: Iterable[str]) -> list[Flow]:
    """The flows that any selector or tag takes, and their helpers, in the order given. With neither: all."""
    upstream = {flow.name: flow.upstream for flow in flows}
    downstream = defaultdict(list)
    for flow in flows:
        for name in flow.upstream:
            downstream[name].append(flow.name)
    named: set[str] = set()
    roots: set[str] = set()
    leaves: set[str] = set()
    for selector in selectors:
        text = selector.removeprefix("+").removesuffix("+")
        names = [text] if text in upstream else _matches(flows, text)
        named.update(names)
        leaves.update(names if selector.startswith("+") else ())
        roots.update(names if selector.endswith("+") else ())
    chosen = named | _reached(leaves, upstream) | _reached(roots, downstream) | _tagged(flows, list(tags))
    if not chosen:
        return list(flows)
    taken = [flow for flow in flows if flow.name in chosen or flow.parent in chosen]
    return [replace(flow, came_along=True) if flow.parent and flow.name not in named else flow for flow in taken]


def _matches(flows: Sequence[Flow], text: str) -> list[str]:
    """A helper comes along with its flow. Only a pattern with a `.` names one."""
    if not is_pattern(text):
        raise ConfigError(f"There is no flow `{text}`. {nearest(text, [flow.name for flow in flows])}")
    return matching(text, [flow.name for flow in flows if "." in text or not flow.parent])


def _tagged(flows: Sequence[Flow], tags: list[str]) -> set[str]:
    known = {tag for flow in flows for tag in flow.tags}
    for tag in tags:
        if tag not in known:
            raise ConfigError(f"No flow has the tag `{tag}`. {nearest(tag, sorted(known))}")
    return {flow.name for flow in flows if not set(flow.tags).isdisjoint(tags)}


def _reached(start: set[str], neighbours: Mapping[str, Sequence[str]]) -> set[str]:
    reached, waiting = set(start), list(start)
    while waiting:
        new = set(neighbours.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached
