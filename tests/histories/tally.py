"""Adds up histories, and says which wrong guesses are allowed, how often and why."""

from collections import Counter

from tests.histories.feeds import TINY_DAY_REFILLED
from tests.histories.history import AT_THE_OLDEST_END, CUT_BEFORE_ADOPTION, History
from tests.histories.oracle import AFTER_KEEPING, BEST_TO_WORST, DESTROYED, KEPT, SILENT, Verdict

# Metadata shows row counts, not intent. Each of these steps leaves the same counts as a step with the opposite intent.
# The number is the largest share of that step's dates that may be guessed wrong. Every other wrong guess is a failure.
ALLOWANCES = {
    # Taking a third of a date that is not the oldest is also what deleting a few rows does.
    (DESTROYED, "thinning to two thirds"): 1.0,
    # A small shard that is written anew with fewer rows is also what a corrected export looks like.
    (DESTROYED, "thinning to a fifth"): 0.6,
    # The date after the missed night vanishes behind a whole one, as a date that is deleted on purpose does.
    (DESTROYED, "nightly drop, one missed"): 0.25,
    # No run saw these inputs whole, and a total does not show how many rows went into it.
    (DESTROYED, CUT_BEFORE_ADOPTION): 1.0,
    # One or two late rows are as many as a reload of the day would bring.
    (DESTROYED, TINY_DAY_REFILLED): 0.6,
    # Rows that leave from the oldest end are what retention takes.
    (SILENT, AT_THE_OLDEST_END): 0.6,
    # The user has said that this date's losses are not to be followed.
    (SILENT, AFTER_KEEPING): 1.0,
}
# Few dates say little about a share.
SLACK = 2


class Tally:
    def __init__(self):
        self.run_count = 0
        self.steps, self.reasons = Counter(), Counter()
        self.dates = Counter()
        """Source dates by (outcome, step). One that met several outcomes counts under the worst."""
        self.histories: list[History] = []

    def play(self, history: History) -> History:
        history.play()
        self.histories.append(history)
        self.run_count += history.run_count
        self.steps += history.steps
        self.reasons += history.reasons
        self.dates.update((verdict.outcome, verdict.step) for verdict in worst_verdicts(history))
        return history

    def count(self, outcomes=BEST_TO_WORST, steps=None) -> int:
        return sum(
            number
            for (outcome, step), number in self.dates.items()
            if outcome in outcomes and (not steps or step in steps)
        )

    def retention_steps(self) -> list[str]:
        return sorted({step for outcome, step in self.dates if outcome in (KEPT, DESTROYED)})

    def failures(self) -> list[str]:
        """Each fault and each guess that nothing excuses, with its history, and each allowance that is overdrawn."""
        found = []
        for history in self.histories:
            wrong = [
                " ".join(map(str, verdict))
                for verdict in worst_verdicts(history)
                if verdict.is_wrong and (verdict.outcome, verdict.step) not in ALLOWANCES
            ]
            if history.faults or wrong:
                found.append("\n".join([*history.faults, *wrong, *history.story]))
        for (outcome, step), share in ALLOWANCES.items():
            wrong_count, total = self.dates[outcome, step], self.count(steps=[step])
            if wrong_count > share * total + SLACK:
                found.append(f"{step}: {wrong_count} of {total} dates {outcome}; the allowance is {share:.0%}")
        return found


def worst_verdicts(history) -> list[Verdict]:
    """One for each step and source date. A downstream flow adds only its own wrong guesses."""
    head, *tails = (pipeline.oracle.verdicts for pipeline in history.pipelines)
    verdicts = [*head, *(verdict for tail in tails for verdict in tail if verdict.is_wrong)]
    verdicts.sort(key=lambda verdict: BEST_TO_WORST.index(verdict.outcome))
    return list({verdict[1:]: verdict for verdict in verdicts}.values())
