"""A flow that joins its rows to a lookup, and calls a view and a function."""

from collections import defaultdict
from datetime import date, timedelta

from tests.histories.edits.dependencies import KEYS_A_DAY, Dependencies, State, key_of
from tests.histories.edits.oracle import Line
from tests.histories.edits.plots import DAILY_VIEW, DEFINITIONS, LISTED_VIEW
from tests.histories.oracle import Content
from tests.histories.pipelines import Head


class JoiningHead(Head):
    """Its stamp shows the three editions, the row's key and its label."""

    def __init__(self, bq, plot, sources, oracle, dependencies: Dependencies):
        self.dependencies = dependencies
        super().__init__(bq, plot, sources, oracle)
        self.options |= {
            "lookups": [self._lookup()],
            "definitions": {"views": [dependencies.view], "functions": [dependencies.function]},
        }
        if plot.on_transform_change:
            self.options["on_transform_change"] = plot.on_transform_change

    def _lookup(self) -> dict:
        table, view = self.dependencies.table, self.dependencies.view
        lookup = {LISTED_VIEW: {"table": view, "reads": [table]}, DAILY_VIEW: {"table": view}}
        return (
            lookup.get(self.plot.route, {"table": table})
            | ({"key": "code"} if self.plot.is_keyed else {})
            | ({"columns": ["code", "label"], "fills": ["label", "stamp"]} if self.plot.names_columns else {})
        )

    def define(self):
        self.dependencies.write_lookup()
        self.write(reversed(DEFINITIONS))

    def write(self, definitions):
        writers = {
            "transform": self._write_transform,
            "view": self.dependencies.write_view,
            "function": self.dependencies.write_function,
        }
        for name in definitions:
            writers[name]()

    def _write_transform(self):
        needs = self.dependencies
        ids, grouping = ("STRING_AGG(id)", "GROUP BY day, code") if self.plot.aggregates else ("id", "")
        lookup, view = (needs.view, "''") if needs.is_through_view else (needs.table, "CAST(v AS STRING)")
        self.flow.function(
            self.flow.transform,
            f"""{self.windowed_sql()},
            coded AS (SELECT day, id, UNIX_DATE(day) + MOD(CAST(id AS INT64), {KEYS_A_DAY}) AS code FROM windowed)
            SELECT day, ids, code, label, {needs.comments["transform"]}
              `{needs.function}`(FORMAT('%d=%t {needs.editions["transform"]} %s', code, label, {view})) AS stamp
            FROM (SELECT day, code, {ids} AS ids FROM coded {grouping})
            {self.plot.join} `{lookup}` AS l USING (code)
            {"" if needs.is_through_view else f"CROSS JOIN `{needs.view}`"}""",
        )

    def create_table(self, first, last):
        """From the first date that any source gives rows to."""
        first = min(source.days()[0] for source in self.sources) - timedelta(self.plot.lookahead)
        super().create_table(first, last)

    def table(self) -> dict[date, Content]:
        lines = defaultdict(list)
        for row in self.bq.query(f"SELECT day, ids, code, label FROM `{self.flow.destination}`"):
            lines[row["day"]].append(Line(frozenset(map(int, row["ids"].split(","))), row["code"], row["label"]))
        self.oracle.coming_lines = dict(lines)
        return super().table()

    def rebuild(self, today, stored_days) -> dict[date, Content]:
        """A bare view may be a day behind, so a date may stand as that day's other states would have built it."""
        inputs = super().rebuild(today, stored_days)
        self.oracle.inputs = {day: set(content.ids) for day, content in inputs.items()}
        now = self.dependencies.state()
        states = [now._replace(labels=labels) for labels in self.oracle.overlooked_labels()]
        found = {}
        for day, content in inputs.items():
            stored = stored_days.get(day, Content())
            is_tolerated = any(self._joined(day, content.ids, state) == stored for state in states)
            found[day] = stored if is_tolerated else self._joined(day, content.ids, now)
        return found

    def _joined(self, day, ids, state: State) -> Content:
        transform, view, function = state.editions
        view = "" if self.dependencies.is_through_view else view
        ids = [id_ for id_ in ids if self.plot.join == "LEFT JOIN" or key_of(day, id_) in state.labels]
        keys = {key_of(day, id_) for id_ in ids}
        stamps = (f"{key}={state.labels.get(key, 'NULL')} {transform} {view} {function}" for key in keys)
        return Content(tuple(ids), frozenset(stamps))
