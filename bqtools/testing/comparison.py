"""Compare two multisets of rows."""

import json
import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from bqtools.testing.results import Change, Difference, Row

# Sums of floats depend on their order, and people write 0.3 for 0.1 + 0.2.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-9, 1e-12
_MOST_PAIRED = 100


def difference(expected: Sequence[Row], actual: Sequence[Row]) -> Difference | None:
    """None if the rows are the same, in any order."""
    missing, unexpected = _unmatched(expected, actual, exactly=True)
    missing, unexpected = _unmatched(missing, unexpected, exactly=False)
    if not missing and not unexpected:
        return None
    changed = _near_matches(missing, unexpected)
    return Difference(
        [plain(row) for row in missing if not any(row is change.expected for change in changed)],
        [plain(row) for row in unexpected if not any(row is change.actual for change in changed)],
        [Change(plain(change.expected), plain(change.actual), change.columns) for change in changed],
    )


def with_sorted_arrays(value: Any) -> Any:
    """ARRAY_AGG keeps no order unless it is given one."""
    if isinstance(value, dict):
        return {key: with_sorted_arrays(each) for key, each in value.items()}
    return sorted(map(with_sorted_arrays, value), key=repr) if isinstance(value, list) else value


def plain(value: Any) -> Any:
    """Without what JSON has no way to write."""
    match value:
        case dict():
            return {key: plain(each) for key, each in value.items()}
        case list():
            return list(map(plain, value))
        case bytes():
            return value.decode("utf-8", "backslashreplace")
        case float() if not math.isfinite(value):
            return json.dumps(value)
    return value


def _unmatched(expected: Sequence[Row], actual: Sequence[Row], *, exactly: bool) -> tuple[list[Row], list[Row]]:
    candidates: defaultdict[Hashable, list[Row]] = defaultdict(list)
    for row in actual:
        candidates[_key(row, exactly)].append(row)
    missing = []
    for row in expected:
        rivals = candidates[_key(row, exactly)]
        index = next((index for index, rival in enumerate(rivals) if _is_same(row, rival)), None)
        if index is None:
            missing.append(row)
        else:
            del rivals[index]
    return missing, [row for rows in candidates.values() for row in rows]


def _key(value: Any, exactly: bool) -> Hashable:
    """Equal for rows that may be the same."""
    if isinstance(value, dict):
        return frozenset((key, _key(each, exactly)) for key, each in value.items())
    if isinstance(value, list):
        return tuple(_key(each, exactly) for each in value)
    is_inexact = isinstance(value, float) and (not exactly or math.isnan(value))
    return float if is_inexact else value


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if isinstance(one, float) and isinstance(other, float):
        is_close = math.isclose(one, other, rel_tol=_RELATIVE_TOLERANCE, abs_tol=_ABSOLUTE_TOLERANCE)
        return is_close or (math.isnan(one) and math.isnan(other))
    # Inside JSON, Python would take true for 1.
    return isinstance(one, bool) == isinstance(other, bool) and bool(one == other)


def _near_matches(missing: list[Row], unexpected: list[Row]) -> list[Change]:
    """Pair rows that agree on at least half their columns, the nearest first. Rows mostly start with their key."""
    pairs = []
    for expected in missing[:_MOST_PAIRED]:
        for actual in unexpected[: _MOST_PAIRED * 10]:
            differs = [not _is_same(expected[name], actual[name]) for name in expected]
            if 2 * sum(differs) <= len(differs) + 1 and not all(differs):
                columns = [name for name, is_other in zip(expected, differs, strict=True) if is_other]
                pairs.append(((differs[0], sum(differs), differs), Change(expected, actual, columns)))
    changes = []
    taken: set[int] = set()
    for _, change in sorted(pairs, key=lambda pair: pair[0]):
        if taken.isdisjoint(rows := {id(change.expected), id(change.actual)}):
            taken |= rows
            changes.append(change)
    return changes
