"""Judges what a flow did about edits. It knows what each date was built with, and what the user has said since."""

from datetime import date, datetime, timedelta
from typing import NamedTuple

from tests.histories.edits.dependencies import State, key_of
from tests.histories.edits.plots import DAILY_VIEW
from tests.histories.oracle import Content, Oracle

DAY = timedelta(hours=24)
ROW_BYTES = 24
FOR_AN_EDIT = ("transform", "lookup")


class Line(NamedTuple):
    """A row of the destination."""

    ids: frozenset[int]
    key: int
    label: str | None


class Build(NamedTuple):
    at: datetime
    state: State
    ids: set[int]
    """What the sources had for the date."""


class EditOracle(Oracle):
    def __init__(self, ledger, staging, plot):
        super().__init__(ledger, staging)
        self.plot = plot
        self.budget = float("inf")
        self.states: list[tuple[datetime, State]] = []
        """Each with the moment at which it began. The last is today's."""
        self.inputs: dict[date, set[int]] = {}
        self.unbilled: set[int] = set()
        """Streamed rows, which metadata does not show."""
        self.lines: dict[date, list[Line]] = {}
        self.coming_lines: dict[date, list[Line]] = {}
        self.builds: dict[date, Build] = {}
        self.kept: set[date] = set()
        """Dates that were behind when the user chose to keep history."""
        self.spending: list[tuple[datetime, int]] = []
        self.unsettled: set[date] = set()
        """Dates whose rebuild the last run asked about."""
        self.refused: set[date] = set()
        """Those to which the answer was to keep them."""
        self.last_rebuild: datetime | None = None

    @property
    def now(self) -> datetime:
        return self.states[-1][0]

    @property
    def state(self) -> State:
        return self.states[-1][1]

    def _states_since(self, moment) -> list[State]:
        """Those in force at that moment or later. What a bare view held may be seen up to a day late."""
        moment -= DAY if self.plot.route == DAILY_VIEW else timedelta()
        ends = [at for at, _ in self.states[1:]] + [datetime.max.replace(tzinfo=moment.tzinfo)]
        return [state for (_, state), end in zip(self.states, ends, strict=True) if end > moment]

    def overlooked_labels(self) -> list[dict[int, str]]:
        return [state.labels for state in self._states_since(self.now)]

    def wipe(self):
        super().wipe()
        self.lines = {}

    def judge(self, run, table, rebuild, origins, upstream=None):
        if not self.builds:
            self.builds = {day: Build(self.now, self.state, self.inputs[day]) for day in self.adopted}
            self.lines = self.coming_lines if self.adopted else {}
        self._check_untouched(run, table)
        self._check_values(run)
        self._check_causes(run)
        self._check_budget(run)
        self.lines = self.coming_lines
        self.builds |= {day: Build(self.now, self.state, self.inputs.get(day, set())) for day in run.reasons}
        self.kept -= run.reasons.keys()
        self.refused -= run.reasons.keys()
        if run.decision == "keep_history":
            self.refused |= self.unsettled
            self.kept |= {day for day in self.builds if self._is_edited(day)}
        super().judge(run, table, rebuild, origins, upstream)
        self._check_excuses(run)
        if run.scope is None:
            self.unsettled = run.named(codes={"over_rebuild_budget", "kept_before"})

    def _fault(self, days, text):
        if days := sorted(days):
            self.faults.append(f"{' '.join(f'{day:%m-%d}' for day in days)}: {text}")

    def _is_edited(self, day) -> bool:
        return self._has_other_definition(day) or self._has_other_lookup(day)

    def _has_other_definition(self, day) -> bool:
        return self.builds[day].state.editions != self.state.editions

    def _has_other_lookup(self, day) -> bool:
        build = self.builds[day]
        versions = [state.labels for state in self._states_since(build.at)]
        if self.plot.is_keyed:
            keys = {key_of(day, id_) for id_ in build.ids}
            return any(labels.get(key) != build.state.labels.get(key) for labels in versions for key in keys)
        if self.plot.route == DAILY_VIEW:
            return any(labels != build.state.labels for labels in versions)
        return build.state.labels != self.state.labels

    def _could_shrink(self, day) -> bool:
        """Counts do not show whether a lookup or a source took the rows, so either loss may raise the question."""
        build = self.builds[day]
        lacks_key = any(build.state.labels.keys() - labels.keys() for labels in self.overlooked_labels())
        return lacks_key or not build.ids <= self.inputs[day]

    def _check_untouched(self, run, table):
        changed = {day for day in table.keys() | self.table.keys() if table.get(day) != self.table.get(day)}
        self._fault(changed - run.reasons.keys(), "changed, though the run does not say that it built them")

    def _check_values(self, run):
        """With an INNER JOIN every row has a label, so the labels count the rows too."""
        for day in self.lines.keys() - run.given_up:
            before = [line for line in self.lines[day] if line.label]
            after = [line for line in self.coming_lines.get(day, []) if line.label]
            lost = [line for line in before if line.key not in self.state.labels and line.ids & self.inputs[day]]
            if 2 * len(after) < len(before) < 2 * len(lost):
                self._fault([day], f"the lookup took {len(lost)} of {len(before)} labels, unasked")

    def _check_causes(self, run):
        follows_definitions = self.plot.on_transform_change != "keep"
        for day, reason in run.reasons.items():
            if reason not in FOR_AN_EDIT:
                continue
            has_cause = self._has_other_lookup(day) or (
                reason == "transform" and follows_definitions and self._has_other_definition(day)
            )
            if not has_cause:
                self._fault([day], f"rebuilt for the reason {reason}, though nothing that concerns it has changed")
            if run.decision != "rebuild":
                is_explicit = self.plot.on_transform_change == "rebuild" and self._has_other_definition(day)
                if day in self.adopted and not is_explicit:
                    self._fault([day], "adopted, and rebuilt unasked")
                if day in self.refused:
                    self._fault([day], "kept, and rebuilt unasked")

    def _price(self, days) -> int:
        return ROW_BYTES * len({id_ for day in days for id_ in self.inputs.get(day, ())} - self.unbilled)

    def _spent(self) -> int:
        return sum(price for at, price in self.spending if self.now - at < DAY)

    def _check_budget(self, run):
        days = [day for day, reason in run.reasons.items() if reason in FOR_AN_EDIT]
        if days:
            self.last_rebuild = self.now
        if days and run.decision != "rebuild":
            self.spending.append((self.now, self._price(days)))
            if self._spent() > self.budget:
                self._fault(days, f"unasked rebuilds read {self._spent()} bytes in 24 hours, for {self.budget}")

    def _check_excuses(self, run):
        """A finding excuses a date only if what it says is so."""
        everything = ROW_BYTES * len(set().union(*self.inputs.values()))
        if everything <= self.budget:
            self._fault(run.named(codes={"over_rebuild_budget"}), "said to be over a budget that they fit")
        if self.plot.budget is None or not self.last_rebuild or self.now - self.last_rebuild > DAY:
            self._fault(run.named(codes={"pending"}), "pending, though today's budget is untouched")
        lost = self.ledger.retired.keys() | self.ledger.deleted.keys()
        self._fault(
            (
                day
                for day in run.named(codes={"outdated"}) - self.adopted - self.kept
                if not self.builds[day].ids & lost
            ),
            "left outdated, though built here from what the sources still have, and not kept",
        )
        self._fault(run.named(codes={"kept_before"}) - self.kept, "said to have been kept")
        self._fault(
            (day for day in run.named(codes={"lookup_shrank"}) if not self._could_shrink(day)),
            "held for a lookup, though neither that nor a source has lost anything",
        )
        if self.plot.on_transform_change != "keep":
            self._fault(run.named(codes={"older"}), "left to an older definition, though the flow does not say keep")

    def _check_changes(self, run, rebuild, origins, unseen):
        """A row that the join once dropped is no late arrival."""
        of_sources = {}
        for day, expected in rebuild.items():
            read = self.builds[day].ids if day in self.builds else set()
            dropped = read - set(self.table.get(day, Content()).ids)
            of_sources[day] = expected._replace(ids=tuple(id_ for id_ in expected.ids if id_ not in dropped))
        super()._check_changes(run, of_sources, origins, unseen)
