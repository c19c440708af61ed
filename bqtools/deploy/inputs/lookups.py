"""What a transform reads of a lookup, which columns it fills from it, and whether a key tells the dates to rebuild."""

import re
from typing import Any

from sqlglot import exp

from bqtools.deploy.inputs.catalog import Table
from bqtools.deploy.inputs.facts import (
    EVERY_COLUMN,
    Filter,
    LeftJoin,
    Mixing,
    Reading,
    Scan,
    Value,
    columns_in,
    origins_of,
)
from bqtools.sql import ResourceId

_COLUMN = re.compile(r"[^`\\.,\x00-\x1f]{1,300}")


def described(reading: Reading, table: Table, scans: list[Scan], dates: list[Value]) -> dict[str, Any]:
    """The lookup's options, as far as they are certain. `dates` are the result's columns that may be its date."""
    lookup: dict[str, Any] = {"table": str(table.id)}
    if table.is_complete and not any(scan.is_obscured for scan in scans):
        keys = set.intersection(*(_safe_keys(reading, scan, dates) for scan in scans))
        lookup |= {"key": sorted(keys), "columns": _columns(reading, table, scans), "fills": _fills(reading, scans)}
    if table.sql:
        lookup["reads"] = _behind(reading, table.id)
    return {key: value for key, value in lookup.items() if value}


def key_problem(
    reading: Reading, table: Table, scans: list[Scan], key: str | list[str], dated: set[Scan]
) -> str | None:
    """Why a declared key would leave dates stale, if that is certain. `dated` are the reads of the sources."""
    own = {name.lower() for name in table.columns}
    for path in [key] if isinstance(key, str) else key:
        names = path.lower().split(".")
        if table.is_complete and names[-1] not in own:
            return f"it has no column {path.rpartition('.')[2]}"
        if not reading.result.open_scans and reading.result.get(names[0]) is None:
            return f"the transform gives no column {path.partition('.')[0]}"
    for scan in (scan for scan in scans if not scan.is_obscured):
        for each in reading.filters:
            if _depends_on(each, scan) and each.scans & dated:
                return f"its {each.clause} drops rows by what the lookup holds, and a dropped row leaves no key behind"
    return None


def _depends_on(filter_: Filter, scan: Scan) -> bool:
    """The ON of a LEFT JOIN drops only rows of its right side."""
    names_it = any(column.scan is scan for column in columns_in(filter_.origins))
    return names_it and (filter_.clause != "ON" or scan in filter_.scans)


def _columns(reading: Reading, table: Table, scans: list[Scan]) -> list[str]:
    read = {column.name for column in columns_in(reading.needed) if column.scan in scans and column.name}
    return sorted(read) if read <= table.columns.keys() else []


def _fills(reading: Reading, scans: list[Scan]) -> list[str]:
    if any(column.scan in scans and column.name == EVERY_COLUMN for column in columns_in(reading.needed)):
        return []
    filled = [name for name, value in reading.result.columns if any(c.scan in scans for c in columns_in(value.origins))]
    is_certain = not any(each.scan in scans or each.origins for each in reading.result.open_scans)
    return sorted(filled) if is_certain and all(map(_COLUMN.fullmatch, filled)) else []


def _behind(reading: Reading, view: ResourceId) -> list[str]:
    """Nothing if the view can change while no table does: a run then compares it once a day."""
    tables = [scan.table for scan in reading.scans if scan.table and view in scan.views]
    is_volatile = any(view in views for places in reading.volatile.values() for views in places)
    if is_volatile or reading.unwatchable or any(table.kind in ("hidden", "external") for table in tables):
        return []
    return sorted({str(id_) for id_ in (*(table.id for table in tables), *reading.behind[view] & reading.views.keys())})


def _safe_keys(reading: Reading, scan: Scan, dates: list[Value]) -> set[str]:
    if any(column.scan is scan for column in columns_in(origins_of(dates))):
        return set()
    keys = set()
    for join in reading.left_joins:
        if [each for each in join.right if each.table] != [scan] or _drops_rows(reading, scan, join):
            continue
        for ours, theirs in join.equalities:
            name, column = _column_of(theirs, scan)
            stored = reading.result.get(name.lower())
            is_stored = stored is not None and stored.is_copy_of(ours) and _column_of(ours, scan)[1] is None
            if column and is_stored and (ours.type or column.type) == (column.type or ours.type):
                mixings = [each for each in reading.mixings if scan in each.scans]
                if all(_keeps_apart(each, column if each.scans <= join.right else ours) for each in mixings):
                    keys.add(name)
    return keys


def _column_of(value: Value, scan: Scan) -> tuple[str, Value | None]:
    """The scan's column that the value is, unchanged."""
    for each in (value, *value.copies):
        if each.node is None and each.origins == each.variables and (column := next(iter(each.variables))).scan is scan:
            return column.name, each
    return "", None


def _drops_rows(reading: Reading, scan: Scan, join: LeftJoin) -> bool:
    """Whether the lookup has a say in which rows remain after the join, if only by how many it adds."""
    later = [each for each in reading.filters if not each.scans <= join.right]
    counts = [origin for each in later for origin in each.origins if isinstance(origin, Mixing)]
    return any(_depends_on(each, scan) for each in later) or any(scan in mixing.scans for mixing in counts)


def _keeps_apart(mixing: Mixing, key: Value) -> bool:
    has_totals = mixing.node.find(exp.Rollup, exp.Cube, exp.GroupingSets) or mixing.node.args.get("rollup")
    return not has_totals and any(each.is_copy_of(key) for each in mixing.keys)
