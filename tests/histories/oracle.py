"""Judges a table by the intent of the steps. It knows rows by id, and nothing of how run_flow decides."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from tests.histories.sources import Ledger

KEPT, DESTROYED = "kept", "destroyed"
FOLLOWED, ASKED, SILENT = "followed", "held for a decision", "held silently"
LAPSED = "held for a decision that lapsed"
AFTER_KEEPING = "delete more after keep_history"
BEST_TO_WORST = [KEPT, FOLLOWED, ASKED, LAPSED, SILENT, DESTROYED]
# These findings say in so many words that a date is behind, and what to do about it.
BEHIND = {"assertion", "failing", "pending", "below_bound"}


class Content(NamedTuple):
    """What a date holds: the ids of its source rows, sorted, and the stamps of the definitions that built it."""

    ids: tuple[int, ...] = ()
    stamps: frozenset[str] = frozenset()


class Verdict(NamedTuple):
    """What became of the rows that one step took from, or gave to, one source date."""

    outcome: str
    step: str
    source: str
    day: date

    @property
    def is_wrong(self) -> bool:
        return self.outcome in (DESTROYED, SILENT, LAPSED)


@dataclass
class Run:
    """What a run said, and what the user asked of it."""

    reasons: dict[date, str]
    findings: list[dict]
    decision: str | None = None
    scope: set[date] | None = None
    """The dates that it had to bring up to date, if not all."""
    given_up: set[date] = field(default_factory=set)
    """The dates whose history the user let go."""
    accepted: set[date] = field(default_factory=set)
    """The dates that the user chose to keep as they are."""

    def __str__(self):
        built = defaultdict(list)
        for day, reason in self.reasons.items():
            built[reason].append(f"{day:%m-%d}")
        found = {
            finding["code"]: [f"{day:%m-%d}" for day in sorted(self.named(codes={finding["code"]}))]
            for finding in self.findings
        }
        return "\n".join(f"    {label}: {' '.join(days)}" for label, days in [*built.items(), *found.items()])

    def covers(self, day) -> bool:
        return self.scope is None or day in self.scope

    def named(self, levels=None, codes=None) -> set[date]:
        return {
            span["start_date"] + timedelta(offset)
            for finding in self.findings
            if (not levels or finding["level"] in levels) and (not codes or finding["code"] in codes)
            for span in finding["ranges"]
            for offset in range((span["end_date"] - span["start_date"]).days + 1)
        }

    def doubts(self) -> set[date]:
        return self.named(levels={"decision"})


class Oracle:
    """Follows one destination. `faults` are wrong whatever the intent; `verdicts` count right and wrong guesses."""

    def __init__(self, ledger: Ledger, staging: set[str]):
        self.ledger, self.staging = ledger, staging
        self.table: dict[date, Content] = {}
        self.ever_stored: set[int] = set()
        self.gone: dict[date, set[int]] = defaultdict(set)
        """History that left the table by a wrong guess or with the user's leave."""
        self.accepted: dict[date, set[int]] = {}
        self.asked: dict[date, set[int]] = defaultdict(set)
        self.adopted: set[date] = set()
        self.wiped: set[date] = set()
        """Dates that the user wiped, and no run has built since. A flow downstream sees no change to them."""
        self.verdicts: set[Verdict] = set()
        self.faults: list[str] = []

    def history(self, day) -> set[int]:
        """The rows of a date that only this table still has."""
        retired = self.ledger.retired
        stored = self.table.get(day, Content()).ids
        return {id_ for id_ in stored if id_ in retired and retired[id_].source not in self.staging}

    def see(self, table):
        self.table = table
        self.ever_stored.update(id_ for content in table.values() for id_ in content.ids)

    def adopt(self, table):
        self.see(table)
        self.adopted = set(table)

    def wipe(self):
        """The user has dropped or truncated the table."""
        self.wiped |= self.table.keys()
        self.table = {}

    def judge(self, run: Run, table, rebuild, origins, upstream=None):
        """`rebuild` is what the source gives now, for each date that could differ. `origins` has its rows' sources."""
        self._check_history(run, table, upstream)
        self.see(table)
        self.adopted -= run.reasons.keys()
        self.wiped -= run.reasons.keys()
        self.accepted = {day: ids for day, ids in self.accepted.items() if day not in run.reasons}
        self._check_equal_or_named(run, rebuild)
        self._check_changes(run, rebuild, origins, unseen=upstream.wiped if upstream else set())

    def _check_history(self, run, table, upstream):
        """No row is gone that only retention took from the source."""
        for day in self.table:
            history = self.history(day)
            missing = history - set(table.get(day, Content()).ids)
            self.gone[day] |= missing
            if day not in run.given_up:
                passed_on = upstream.gone[day] if upstream else set()
                self.verdicts |= {Verdict(DESTROYED, *self.ledger.retired[id_]) for id_ in missing - passed_on}
                self.verdicts |= {Verdict(KEPT, *self.ledger.retired[id_]) for id_ in history - missing}

    def _check_equal_or_named(self, run, rebuild):
        named = run.named()
        for day, expected in sorted(rebuild.items()):
            found = self.table.get(day, Content())
            if found != expected and run.covers(day) and (day not in named or day in run.reasons):
                surplus, lacking = set(found.ids) - set(expected.ids), set(expected.ids) - set(found.ids)
                if day in self.adopted and surplus and not lacking and surplus <= self.ledger.retired.keys():
                    continue  # It equals the truth, and no run saw the source while that had these rows.
                self.faults.append(
                    f"{day} differs from a full rebuild, and is {run.reasons.get(day, 'in no finding')}: "
                    f"{len(found.ids)} rows for {len(expected.ids)}, {len(surplus)} surplus, {len(lacking)} lacking, "
                    f"stamps {set(found.stamps)} for {set(expected.stamps)}"
                )

    def _check_changes(self, run, rebuild, origins, unseen):
        """A date that misses a change made on purpose waits for a decision, until the user has made one."""
        deleted, doubts, behind = self.ledger.deleted, run.doubts(), run.named(codes=BEHIND)
        waiting = set()
        for day, expected in rebuild.items():
            stored = set(self.table.get(day, Content()).ids)
            missed = (stored & deleted.keys()) - set(expected.ids) | set(expected.ids) - stored
            if day in run.accepted:
                self.accepted[day] = missed
            if run.covers(day) and day not in behind | unseen:
                for id_ in missed - self.accepted.get(day, set()):
                    cause = deleted.get(id_) if id_ in stored else origins.get(id_)
                    if id_ in stored and day in self.accepted and day not in doubts:
                        self.verdicts.add(Verdict(SILENT, *cause._replace(step=AFTER_KEEPING)))
                    elif cause and day in doubts:
                        self.asked[day].add(id_)
                        self.verdicts.add(Verdict(ASKED, *cause))
                    elif cause:
                        self.verdicts.add(Verdict(LAPSED if id_ in self.asked[day] else SILENT, *cause))
            waiting |= stored
        self.verdicts |= {Verdict(FOLLOWED, *deleted[id_]) for id_ in (self.ever_stored & deleted.keys()) - waiting}
