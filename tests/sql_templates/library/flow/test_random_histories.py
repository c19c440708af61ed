"""Whatever happens to a source, the destination equals a model written in Python. `--long` tries more histories."""

from datetime import UTC, datetime, time

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.support.flows import Flow, day, reasons

DAYS = st.integers(1, 6)
VALUES = st.lists(st.integers(1, 99), max_size=2)
WINDOWS = st.sampled_from([(0, 0), (1, 1), (2, 0), (0, 1)])
DAILY, INTRADAY = "", "intraday"


class Model:
    """What the destination should hold. It shares no code or data structure with the SQL."""

    def __init__(self, sharded, lookback, lookahead):
        self.sharded, self.lookback, self.lookahead = sharded, lookback, lookahead
        self.source = {}  # day -> {kind: (edition, values)}
        self.built = {}  # day -> (what it saw of each day in its window, its rows)
        self.lower_bound = None
        self.today = 3
        self.editions = 0

    def write(self, number, kind, values):
        self.editions += 1
        self.source.setdefault(number, {})[kind] = (self.editions, values)
        if not self.sharded and not values:
            del self.source[number]

    def remove(self, number, kind):
        del self.source[number][kind]
        if not self.source[number]:
            del self.source[number]

    def window(self, number):
        return range(number - self.lookback, number + self.lookahead + 1)

    def streaming_day(self):
        newest = max((number for number, kinds in self.source.items() if INTRADAY in kinds), default=None)
        return newest if newest is not None and self.today - newest < 2 else None

    def sight(self, number):
        """A source day as a run sees it."""
        seen = {kind: edition for kind, (edition, _) in self.source.get(number, {}).items()}
        return seen | {INTRADAY: "streaming"} if number == self.streaming_day() else seen

    def is_lost(self, number, then):
        now = self.source.get(number, {})
        if not self.sharded:
            return bool(then) and number < min(self.source, default=99)
        return (DAILY in then and DAILY not in now) or (bool(then) and not now)

    def is_held(self, number):
        seen = self.built[number][0] if number in self.built else {}
        lost = {other for other, then in seen.items() if self.is_lost(other, then)}
        return number in lost or (bool(lost) and not any(other in self.source for other in self.window(number)))

    def is_due(self, number):
        if number not in self.built:
            return self.lower_bound is None or number >= self.lower_bound
        return any(
            other == self.streaming_day() or (self.sight(other) != then and not self.is_lost(other, then))
            for other, then in self.built[number][0].items()
        )

    def full_rebuild(self, number):
        return sorted(value for other in self.window(number) for value in self.best_values(other))

    def best_values(self, number):
        """The transform reads a day's best shard that has rows."""
        return next((values for _, (_, values) in sorted(self.source.get(number, {}).items()) if values), [])

    def run(self, mode, first=None, last=None):
        """Build what the mode should, and return those days."""
        if not self.source:
            return []
        span = set(range(min(self.source), max(self.source) + 1)) | self.built.keys()
        if mode == "date_range":
            span = set(range(first, last + 1))
            self.lower_bound = self.lower_bound if self.built else first
        due = [n for n in sorted(span) if not self.is_held(n) and (mode != "incremental" or self.is_due(n))]
        if mode == "full" and due:
            self.lower_bound = None
        for number in due:
            self.built[number] = (
                {other: self.sight(other) for other in self.window(number)},
                self.full_rebuild(number),
            )
        return due

    def rows(self):
        return {number: rows for number, (_, rows) in self.built.items() if rows}


@pytest.mark.parametrize("sharded", [True, False], ids=["sharded", "partitioned"])
def test_the_destination_equals_the_model(open_sandbox, engine, pytestconfig, sharded):
    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.sandbox = open_sandbox()
            self.flow = Flow(self.sandbox.__enter__(), sharded)
            self.model = None

        @initialize(
            window=WINDOWS,
            first=st.dictionaries(DAYS, st.integers(1, 99).map(lambda value: [value]), min_size=2, max_size=4),
        )
        def start(self, window, first):
            self.model = Model(sharded, *window)
            self.move_clock(0)
            for number, values in first.items():
                self.write(number, values, DAILY)
            self.flow.define_window(*window).carry({"lookback_days": window[0], "lookahead_days": window[1]})

        @rule(number=DAYS, values=VALUES, kind=st.sampled_from([DAILY, DAILY, INTRADAY] if sharded else [DAILY]))
        def write(self, number, values, kind):
            """Adds, rewrites or empties a day."""
            self.flow.put({number: values}, kind)
            self.model.write(number, kind, values)

        @rule(position=st.integers(0, 3))
        def drop(self, position):
            """Position 0 is the oldest, which is how a source expires. One shard stays, or there is no source."""
            tables = sorted((number, kind) for number, kinds in self.model.source.items() for kind in kinds)
            if len(tables) > sharded:
                number, kind = tables[position % len(tables)]
                self.flow.drop(number, kind=kind)
                self.model.remove(number, kind)

        @rule(values=VALUES)
        def hand_over_to_daily(self, values):
            for number in [number for number, kinds in self.model.source.items() if INTRADAY in kinds][:1]:
                self.write(number, values, DAILY)
                self.flow.drop(number, kind=INTRADAY)
                self.model.remove(number, INTRADAY)

        @rule(days=st.integers(1, 2))
        def move_clock(self, days):
            self.model.today += days
            engine.set_clock(datetime.combine(day(self.model.today), time(12), UTC))

        @rule()
        def run_incrementally(self):
            self.check(self.flow.run(), self.model.run("incremental"))

        @rule(mode=st.sampled_from(["incremental", "full", "date_range"]), first=DAYS, length=st.integers(0, 2))
        def run_any_mode(self, mode, first, length):
            result = self.flow.run_range(first, first + length) if mode == "date_range" else self.flow.run(mode)
            self.check(result, self.model.run(mode, first, first + length))

        def check(self, result, due):
            assert list(reasons(result)) == due
            assert self.flow.rows() == self.model.rows()

        def check_against_a_full_rebuild(self):
            """Every date that has lost no input is what a full rebuild would give."""
            rows = self.flow.rows()
            for number, (seen, _) in self.model.built.items():
                if not any(self.model.is_lost(other, then) for other, then in seen.items()):
                    assert rows.get(number, []) == self.model.full_rebuild(number)

        def teardown(self):
            try:
                if self.model:
                    self.run_incrementally()
                    self.check_against_a_full_rebuild()
            finally:
                self.sandbox.__exit__(None, None, None)

    is_long = pytestconfig.getoption("long")
    run_state_machine_as_test(
        History,
        settings=settings(
            max_examples=60 if is_long else 4,
            stateful_step_count=30 if is_long else 14,
            phases=list(Phase) if is_long else [Phase.generate],
        ),
    )
