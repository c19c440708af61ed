"""A lookup and three definitions as Python knows them, and the edits that people make to them."""

from datetime import date, timedelta
from itertools import count
from typing import NamedTuple

from bqtools.sql import literal
from tests.histories.edits.plots import DEFINITIONS, TABLE

KEYS_A_DAY = 3
EPOCH = date(1970, 1, 1)


def key_of(day, id_=0) -> int:
    """A key is in use for a few days, so a change to it concerns some dates and not others."""
    return (day - EPOCH).days + id_ % KEYS_A_DAY


class State(NamedTuple):
    """All that the transform depends on, but for its sources."""

    editions: tuple[int, ...]
    """Of the transform, the view and the function."""
    labels: dict[int, str]
    """By key, as the transform sees them."""


class Dependencies:
    """The view lies between the lookup and the transform, and marks each label. Or it only gives its edition."""

    def __init__(self, bq, route, today, random):
        self.bq, self.random, self.today = bq, random, today
        self.is_through_view = route != TABLE
        self.table, self.view, self.function = bq.id("labels"), bq.id("seen"), bq.id("marked")
        self.numbers = count(1)
        self.editions = dict.fromkeys(DEFINITIONS, 0)
        self.keys = range(key_of(today - timedelta(11)), key_of(today + timedelta(7)))
        self.labels = {key: "first" for key in self.keys if random.random() < 0.9}
        self.earlier_labels, self.earlier_editions = self.labels, self.editions
        self.removed: dict[int, str] = {}
        self.comments = dict.fromkeys(DEFINITIONS, "")

    def state(self) -> State:
        mark = f"/{self.editions['view']}" if self.is_through_view else ""
        return State(tuple(self.editions.values()), {key: label + mark for key, label in self.labels.items()})

    def write_lookup(self):
        """Each time in another order."""
        rows = self.random.sample(
            [f"({key}, {literal(label)})" for key, label in self.labels.items()], len(self.labels)
        )
        self.bq.query(f"""CREATE OR REPLACE TABLE `{self.table}` AS
            SELECT * FROM UNNEST(ARRAY<STRUCT<code INT64, label STRING>>[{", ".join(rows)}])""")

    def write_view(self):
        edition = self.editions["view"]
        select = (
            f"code, label || '/{edition}' AS label FROM `{self.table}`" if self.is_through_view else f"{edition} AS v"
        )
        self.bq.query(f"CREATE OR REPLACE VIEW `{self.view}` AS SELECT {self.comments['view']} {select}")

    def write_function(self):
        self.bq.query(f"""CREATE OR REPLACE FUNCTION `{self.function}`(text STRING)
            AS (text || {self.comments["function"]} ' {self.editions["function"]}')""")

    def edit_definition(self, step) -> list[str]:
        """The definitions that have to be written again."""
        verb, name = step.split()
        if verb == "commented":
            self.comments[name] = f"/* it's {next(self.numbers)} */\n  -- FROM no.table\n"
            return [name]
        editions = self.earlier_editions if verb == "reverted" else self.editions | {name: next(self.numbers)}
        self.earlier_editions, self.editions = self.editions, editions
        return [name for name in DEFINITIONS if self.editions[name] != self.earlier_editions[name]]

    def edit_lookup(self, step) -> str:
        """What it did to the keys."""
        before = self.labels
        after = self._edited_labels(step)
        gone, new = before.keys() - after.keys(), dict(after.items() - before.items())
        if step in ("trimmed lookup", "emptied lookup"):
            self.removed |= {key: before[key] for key in gone}
        if after != before:
            self.earlier_labels, self.labels = before, after
        if step.endswith("row"):
            stale = literal(sorted({-1, *gone, *new}))
            inserts = (f"INSERT INTO `{self.table}` (code, label) VALUES ({k}, {literal(v)})" for k, v in new.items())
            self.bq.query(";\n".join([f"DELETE FROM `{self.table}` WHERE code IN UNNEST({stale})", *inserts]))
        else:
            self.write_lookup()
        return f"{len(before)}>{len(after)} rows; gone {sorted(gone)}, new {dict(sorted(new.items()))}"

    def _edited_labels(self, step) -> dict[int, str]:
        recent = range(key_of(self.today - timedelta(6)), key_of(self.today))
        present = [key for key in recent if key in self.labels] or recent
        absent = [key for key in self.keys if key not in self.labels] or [self.keys.stop]
        match step:
            case "changed row":
                return self.labels | {self.random.choice(present): f"label {next(self.numbers)}"}
            case "added row":
                return self.labels | {self.random.choice(absent): f"label {next(self.numbers)}"}
            case "deleted row":
                victim = self.random.choice(present)
                return {key: label for key, label in self.labels.items() if key != victim}
            case "trimmed lookup":
                edge = self.random.choice(recent[2:])
                return {key: label for key, label in self.labels.items() if key >= edge}
            case "emptied lookup":
                return {}
            case "refilled lookup":
                return self.removed | self.labels
            case "reverted lookup":
                return self.earlier_labels
        return self.labels
