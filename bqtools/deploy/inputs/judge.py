"""Sort what a transform reads into sources and lookups, and find its window and its faults."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from bqtools.config.flow import Flow
from bqtools.config.ids import combined_lookups, lookups_by_table
from bqtools.deploy.inputs.catalog import Function, Table, unpinned
from bqtools.deploy.inputs.cuts import cut_faults, dates_from_lookups, gives_other_dates, is_a_source_date
from bqtools.deploy.inputs.doubts import doubts
from bqtools.deploy.inputs.facts import EVERY_COLUMN, Reading, Scan, Value, columns_in
from bqtools.deploy.inputs.lookups import described, key_problem
from bqtools.deploy.inputs.planned import date_columns
from bqtools.deploy.inputs.ranges import mixings_across_dates, quoted, range_faults, short_joins, untied_joins
from bqtools.deploy.inputs.reach import Gauge, Reach, Reaches
from bqtools.deploy.inputs.recent import recent_days
from bqtools.sql.scan import code_hash, code_of, qualified_names
from bqtools.text import plural

_WINDOW_KEYS = ("lookback_days", "lookahead_days")


@dataclass
class Inputs:
    """What one transform was found to depend on."""

    sources: list[str] = field(default_factory=list)
    """The tables that it reads by date, the flow's own source among them."""
    lookups: list[dict[str, Any]] = field(default_factory=list)
    definitions: dict[str, Any] = field(default_factory=dict)
    lookback_days: int = 0
    lookahead_days: int = 0
    wider_windows: list[dict[str, Any]] = field(default_factory=list)
    spreads_forward: bool = False
    time_zone: str | None = None
    """The zone that the window counts on, if it would be another in UTC."""
    unproved: list[str] = field(default_factory=list)
    """The sources of which it is not known how far the transform reads them."""
    faults: list[str] = field(default_factory=list)
    """Why the table would differ from a full rebuild. They stop only a new or edited transform."""
    problems: list[str] = field(default_factory=list)
    """What is wrong with the flow's own declarations."""
    notes: list[str] = field(default_factory=list)
    """What could not be proved."""
    edited_at: datetime | None = None
    """The last change to a live view or function that is part of it."""

    @property
    def caveats(self) -> list[str]:
        return [f"The table may differ from a full rebuild: {each}." for each in (*self.faults, *self.notes)]

    def as_options(self) -> dict[str, Any]:
        options = {
            "additional_sources": self.sources,
            "lookups": combined_lookups(self.lookups),
            "definitions": self.definitions,
            "lookback_days": self.lookback_days,
            "lookahead_days": self.lookahead_days,
            "wider_windows": self.wider_windows,
            "spreads_forward": self.spreads_forward,
            "time_zone": self.time_zone,
            "caveats": self.caveats,
        }
        return {key: value for key, value in options.items() if value}


class Judge:
    """`declared` are the execution options to go by."""

    def __init__(
        self, flow: Flow, transform: Function, declared: dict[str, Any], reading: Reading, gauge: Gauge
    ) -> None:
        declared = {**declared, "batch_days": 1} if declared.get("previous_days") else declared
        self.flow, self.transform, self.declared, self.reading, self.gauge = flow, transform, declared, reading, gauge
        self.zone = declared.get("time_zone", "UTC")
        self.reaches = Reaches(gauge, reading.conditions, self.zone)
        self.lookups = lookups_by_table(declared.get("lookups", []))
        self.states_window = any(key in declared for key in _WINDOW_KEYS)
        self.is_model = flow.transform is not None and flow.sql_file is None
        self.dates: list[Value] = [value for _, value in date_columns(reading.result, flow)]
        self.found = Inputs()
        self.by_date: dict[Scan, Reach | None] = {}
        self._previous_columns: list[str] = []

    def inputs(self) -> Inputs:
        tables: dict[str, tuple[Table, list[Scan]]] = {}
        for scan in self.reading.scans:
            if scan.table and not any(str(view) in self.lookups or view == self.flow.source for view in scan.views):
                tables.setdefault(str(scan.table.id), (scan.table, []))[1].append(scan)
        for _, (table, scans) in sorted(tables.items()):
            if table.id == self.flow.destination:
                self._judge_own_table(scans)
            elif self._is_lookup(table, scans):
                self.found.lookups.append(described(self.reading, table, scans, self.dates))
        self._set_window()
        self._set_definitions()
        if self._previous_columns:
            self.found.definitions["previous_columns"] = self._previous_columns
        if not self.is_model:
            self.found.problems += self._key_problems(tables)
            source, _ = tables.get(str(self.flow.source), (None, []))
            # Over a plain table or a view, the flow's own `date_range` gives the dates.
            if tables and self.flow.source not in self.reading.views and (source is None or source.is_dated):
                self.found.faults += self._range_faults()
                self.found.faults += self._stray_rows()
                self.found.faults += self._calendar_faults()
            self.found.notes += self._notes()
        return self.found

    def _judge_own_table(self, scans: list[Scan]) -> None:
        days = self.declared.get("previous_days", 0)
        if not days:
            self.found.faults.append(
                f"it reads its own destination, {self.flow.destination}: set `previous_days` to how many days before "
                "start_date it reads, or take those rows from the source"
            )
            return
        read = {column.name.lower() for column in columns_in(self.reading.needed) if column.scan in scans}
        self._previous_columns = sorted(read - {"", EVERY_COLUMN})
        result = self.reading.result
        if not result.open_scans and (dropped := [n for n in self._previous_columns if result.get(n) is None]):
            self.found.faults.append(
                f"it reads {', '.join(dropped)} of the previous days, but does not give it: read the columns that it "
                "gives. To rename one, first run ALTER TABLE ... RENAME COLUMN"
            )
        names = [name.lower() for name, _ in date_columns(self.reading.result, self.flow)]
        for scan in scans:
            # A table that is yet to be made has no known partition column.
            columns = scan.dates or [each for each in self.reaches.ranged() if each.scan is scan and each.name in names]
            reach = self.reaches.of_columns(scan, columns)
            if reach and (reach.back > days or reach.ahead >= 0):
                enough = f", or set `previous_days: {reach.back:g}`" if reach.is_bounded and reach.ahead < 0 else ""
                self.found.faults.append(
                    f"it reads more of its own destination than the {plural(days, 'day')} before start_date: filter "
                    f"its date with `BETWEEN start_date - {days} AND start_date - 1`{enough}"
                )

    def _is_lookup(self, table: Table, scans: list[Scan]) -> bool:
        """Notes on the way which scans read by date. A table that is read both ways is a source and a lookup."""
        name, is_source = str(table.id), table.id == self.flow.source
        is_listed = is_source or name in self.declared["additional_sources"]
        if self.is_model and is_listed:
            return False
        if not table.is_dated or (name in self.lookups and not is_listed):
            return name in self.lookups or not is_source
        is_assumed = bool(self.flow.transform and name in self.flow.transform.assumed_sources)
        whole = []
        for scan in scans:
            reach = self.reaches.of_scan(scan)
            if reach is None and scan.is_obscured and not is_listed:
                whole.append(scan)
                self.by_date |= {scan: None} if is_assumed else {}
            elif reach is None or (reach.is_bounded and self._fits(reach)):
                self.by_date[scan] = reach
            else:
                whole.append(scan)
        if whole and is_source and name not in self.lookups:
            self._judge_whole_source(name, whole)
            return False
        return bool(whole) or name in self.lookups

    def _fits(self, reach: Reach) -> bool:
        """A model's window is its own. What a custom step reads beyond it is watched as a lookup."""
        back, ahead = (self.declared.get(key, 0) for key in _WINDOW_KEYS)
        return not self.is_model or (reach.window_back <= back and reach.window_ahead <= ahead)

    def _judge_whole_source(self, name: str, scans: list[Scan]) -> None:
        self.found.sources.append(name)
        mixed = [each for each in mixings_across_dates(self.reading, self.dates) if each.scans & set(scans)]
        if not mixed and self.states_window:
            self.found.unproved.append(name)
            return
        reach = self.reaches.of_scan(scans[0]) or Reach()
        extent = "all later dates" if reach.back < reach.ahead else "all history"
        column = next((each.name.upper() if each.name[0] == "_" else each.name for each in scans[0].dates), "its date")
        self.found.faults.append(
            f"it reads {extent} of {name} for any one day{f', in {quoted(mixed[0])}' if mixed else ''}, so a change "
            f"to one date would leave others stale. Give it an explicit window: filter each read on {column} by both "
            "start_date and end_date, as `date_filter` and `shard_filter` do with `lookback_days`. If the whole table "
            "is meant, list it under `lookups`"
        )

    def _set_window(self) -> None:
        found = self.found
        named = {scan: str(scan.table.id) for scan in self.by_date if scan.table}
        found.sources = sorted({*named.values(), *found.sources})
        found.unproved = sorted({*found.unproved, *(named[scan] for scan, reach in self.by_date.items() if not reach)})
        windows: dict[str, tuple[int, int]] = {}
        for scan, reach in self.by_date.items():
            if reach and not self.is_model:
                back, ahead = windows.get(named[scan], (0, 0))
                windows[named[scan]] = max(back, int(reach.window_back)), max(ahead, int(reach.window_ahead))
        found.lookback_days, found.lookahead_days = self._shared_window(windows)
        found.wider_windows = [
            {"table": name, "lookback_days": back, "lookahead_days": ahead}
            for name, (back, ahead) in sorted(windows.items())
            if back > found.lookback_days or ahead > found.lookahead_days
        ]
        looks_back = self.declared.get("lookback_days") or any(back for back, _ in windows.values())
        if looks_back and not self.is_model and "spreads_forward" not in self.declared:
            found.spreads_forward = not (self.dates and all(is_a_source_date(day, self.zone) for day in self.dates))
        if self.zone != "UTC" and any(each.type == "TIMESTAMP" for scan in self.by_date for each in scan.dates):
            found.time_zone = self.zone

    def _shared_window(self, windows: dict[str, tuple[int, int]]) -> tuple[int, int]:
        """That of the flow's own source. If it is read through a view, or not by date, the widest."""
        widest = (
            max((back for back, _ in windows.values()), default=0),
            max((ahead for _, ahead in windows.values()), default=0),
        )
        return windows.get(str(self.flow.source), widest)

    def _set_definitions(self) -> None:
        reading = self.reading
        used = set(reading.direct)
        for view, behind in reading.behind.items():
            if self.lookups.get(str(view), {"on_change": "keep"}).get("on_change") != "keep":
                used |= {view, *behind}
        views = [view for id_, view in reading.views.items() if id_ in used]
        functions = [function for id_, function in reading.functions.items() if id_ in used]
        parts: list[Table | Function] = [self.transform, *views, *functions]
        self.found.edited_at = max((part.modified for part in parts if part.modified), default=None)
        if views or functions or self.flow.transform is None:
            # A live transform of bqtools 0.1 calls the library by plain names, and a deploy may leave it so.
            texts = [text for part in parts for text in (part.sql, unpinned(part.sql))]
            # A run reads a materialized view's SQL from its DDL, which BigQuery may word otherwise.
            hashes = {str(view.id): code_hash(view.sql) for view in views if view.kind == "view"}
            hashes |= {str(each.id): each.code_hash for each in (self.transform, *functions) if each.code_hash}
            definitions = {
                "hashes": hashes,
                "views": sorted(str(view.id) for view in views),
                "functions": sorted(str(function.id) for function in functions),
                "names": sorted({name for text in texts for name in qualified_names(text)}),
            }
            self.found.definitions = {key: value for key, value in definitions.items() if value}

    def _key_problems(self, tables: dict[str, tuple[Table, list[Scan]]]) -> Iterator[str]:
        for name, lookup in self.flow.lookups.items():
            is_used = name in tables and lookup.get("key") and lookup.get("on_change") != "keep"
            if is_used and (reason := key_problem(self.reading, *tables[name], lookup["key"], set(self.by_date))):
                yield f"the `key` of the lookup {name} cannot tell which dates to rebuild, as {reason}: remove it"

    def _range_faults(self) -> Iterator[str]:
        if self.found.faults:
            return
        if cuts := list(cut_faults(self.reading, self.reaches, self.dates, is_vouched=self.states_window)):
            yield from dict.fromkeys(cuts)
            return
        if self.declared.get("batch_days") != 1:
            yield from self._batching_faults()

    def _batching_faults(self) -> Iterator[str]:
        """What is wrong only in a range of several days."""
        unused = [
            name for name in self.transform.arguments if not re.search(rf"(?i)\b{name}\b", code_of(self.transform.sql))
        ]
        skipped = [scan.table.id for scan, reach in self.by_date.items() if reach and reach.skips and scan.table]
        if unused and str(self.flow.source) not in self.lookups:
            yield f"it never uses {unused[0]}: give only the rows from start_date to end_date, as `in_range` does"
        elif skipped:
            yield (
                f"it reads only some of a range's dates of {skipped[0]}, so a row sees other dates in each range: tie "
                "that read to the row's own date, as in `b.day BETWEEN a.day - 30 AND a.day - 1`, or take all dates "
                "from start_date to end_date"
            )
        else:
            faults = list(range_faults(self.reading, self.dates, self.gauge, self.zone))
            for table in short_joins(self.reading, self.dates, self.reaches):
                faults.append(
                    f"its join asks for more days of {table} than its filter on the range lets through: bound the join "
                    "on both sides by the row's own date, as in `b.day BETWEEN a.day AND a.day + 7`, and read that far"
                )
            for pair in () if self.states_window else untied_joins(self.reading, self.reaches):
                faults.append(
                    f"it cuts {pair} to the range and joins them on no date: join on the date too, or on a window such "
                    "as `b.day BETWEEN a.day AND a.day + 7` in place of the second filter. If rows that match always "
                    "have the same date, state `lookback_days: 0`"
                )
            yield from (
                f"a date's rows depend on the range that it is built in, as {each}" for each in dict.fromkeys(faults)
            )

    def _calendar_faults(self) -> Iterator[str]:
        """Dates that a run would empty, or would never build."""
        for scan in self.by_date if not self.declared.get("settle_after_days") else ():
            if scan.table and recent_days(self.reading, [scan]) is not None:
                yield (
                    f"it reads only the last days of {scan.table.id}, by the clock, so rebuilding an older date would "
                    "empty it: remove that filter. To build only recent dates, set `earliest_date`, such as -30d"
                )
        own = {str(self.flow.source), str(self.flow.destination), *self.found.sources}
        sources = {scan for scan in self.reading.scans if scan.table and str(scan.table.id) in own}
        for table in () if self.states_window else dates_from_lookups(self.reading, self.dates, sources):
            yield (
                f"it takes rows with their own dates from the lookup {table}, and a date that no source has is never "
                "built: partition it by that date, and list it in `additional_sources`. If the sources have all its "
                "dates, state `lookback_days: 0`"
            )

    def _stray_rows(self) -> Iterator[str]:
        if self.found.faults or self.declared.get("on_rows_outside_range") == "drop":
            return
        if gives_other_dates(self.transform, self.reading, self.dates, self.reaches):
            yield "it gives rows of dates outside the range, which a run refuses: trim the result with `in_range`"

    def _notes(self) -> Iterator[str]:
        reading = self.reading
        if reading.unparsed:
            yield (
                f"the SQL of {', '.join(dict.fromkeys(reading.unparsed))} was not understood, so each table that it "
                "names is a lookup, with all its columns. List any that it reads by date in `additional_sources`"
            )
        if reading.unwatchable:
            yield f"no run will notice a change in {', '.join(sorted(reading.unwatchable))}"
        called = sorted(
            n
            for n, places in reading.volatile.items()
            if any(self.lookups.keys().isdisjoint(map(str, v)) for v in places)
        )
        if called and not self.declared.get("settle_after_days"):
            fix = ". If that matters, set `settle_after_days`" if called[0].startswith("CURRENT") else ""
            yield f"it calls {', '.join(called)}, so a date keeps the values of the moment when it was built{fix}"
        if not self.found.faults:
            yield from dict.fromkeys(doubts(self.transform, reading, self.dates, self.reaches, self.declared))
        if self.found.unproved:
            yield (
                f"its SQL does not show how far it reads {', '.join(self.found.unproved)}, and too narrow a window "
                "leaves dates stale: state `lookback_days` and `lookahead_days`, and check with `bqtools verify`"
            )
