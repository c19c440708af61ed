"""The inputs of a table or a view. It has no dates, so all that it reads are lookups."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from zoneinfo import available_timezones

from bqtools.deploy.inputs.catalog import Function, Table
from bqtools.deploy.inputs.facts import Scan
from bqtools.deploy.inputs.judge import Inputs, Judge
from bqtools.deploy.inputs.lookups import described
from bqtools.deploy.inputs.recent import recent_days
from bqtools.deploy.inputs.summary import FlowInputs
from bqtools.sql.scan import code_of, qualified_names

# `key` and `fills` say which dates to rebuild and what to count on them.
_LOOKUP_KEYS = ("table", "columns", "reads", "days")
_ZONE_OF_CLOCK = re.compile(r"""(?i)\bCURRENT_(?:DATE(?:TIME)?\s*\(|TIMESTAMP\s*(?:\(\s*\))?\s*,)\s*['"]([^'"]+)['"]""")


@dataclass
class UndatedInputs(Inputs):
    refresh_daily: bool = False
    """Its rows can change while no input does."""

    @property
    def caveats(self) -> list[str]:
        """A table is replaced whole, so nothing about its SQL needs proof."""
        return []

    def as_options(self) -> dict[str, Any]:
        return super().as_options() | ({"refresh_daily": True} if self.refresh_daily else {})


class UndatedJudge(Judge):
    def inputs(self) -> UndatedInputs:
        found = self.found = UndatedInputs()
        scans: dict[str, list[Scan]] = {}
        for scan in self.reading.scans:
            if scan.table and not any(str(view) in self.lookups for view in scan.views):
                scans.setdefault(str(scan.table.id), []).append(scan)
        for name, reads in sorted(scans.items()):
            table = reads[0].table
            assert table
            if table.id == self.flow.destination:
                found.problems.append(
                    f"it reads its own destination, {name}, but a {self.flow.kind} is made from its inputs alone. To "
                    "carry rows from day to day, make it a dated flow with `previous_days`"
                )
            else:
                lookup = described(self.reading, table, reads, [])
                if (days := recent_days(self.reading, reads)) is not None:
                    lookup["days"] = days
                found.lookups.append({key: lookup[key] for key in _LOOKUP_KEYS if key in lookup})
        self._set_definitions()
        # With no `names` at all, a run would not know that a deploy has read the SQL.
        found.definitions = {"names": sorted(qualified_names(self.transform.sql)), "hashes": {}} | found.definitions
        if self.flow.is_run:
            found.refresh_daily = bool(self._unwatched()) and "refresh_daily" not in self.declared
            found.time_zone = None if "time_zone" in self.declared else self._zone_of_clock()
            found.notes += self._undated_notes()
        return found

    def _unwatched(self) -> list[str]:
        """What changes its rows and has no version. A view that is declared as a lookup is compared daily anyway."""
        clocks = [
            name
            for name, places in self.reading.volatile.items()
            if name.startswith("CURRENT") and any(self.lookups.keys().isdisjoint(map(str, views)) for views in places)
        ]
        return sorted([*clocks, *self.reading.unwatchable])

    def _zone_of_clock(self) -> str | None:
        """The one time zone in which its SQL asks for today, if there is one. The daily refresh must follow it."""
        parts: list[Table | Function] = [self.transform, *self.reading.views.values(), *self.reading.functions.values()]
        zones = {zone for part in parts for zone in _ZONE_OF_CLOCK.findall(code_of(part.sql, keep_strings=True))}
        return zones.pop() if len(zones) == 1 and zones <= available_timezones() else None

    def _undated_notes(self) -> Iterator[str]:
        if unparsed := ", ".join(dict.fromkeys(self.reading.unparsed)):
            yield f"the SQL of {unparsed} was not understood, so each table that it names is watched in all its columns"
        if unwatched := ", ".join(self._unwatched()):
            verb = "refreshed" if self.flow.kind == "table" else "checked"
            if self.declared.get("refresh_daily", True):
                yield f"it reads {unwatched}, so it is also {verb} once a day"
            else:
                yield f"it reads {unwatched}, but with `refresh_daily: false` it is {verb} only when an input changes"


@dataclass(frozen=True)
class UndatedFlowInputs(FlowInputs):
    def __str__(self) -> str:
        tables = [
            each["table"] + (" (not watched)" if each.get("on_change") == "keep" else "") for each in self.lookups
        ]
        more = f"\n  Views and functions: {', '.join(self.definitions)}." if self.definitions else ""
        return f"{self.flow}: reads {', '.join(tables) or 'no table'}.{more}"
