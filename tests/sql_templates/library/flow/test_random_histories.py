"""Whatever happens to a source, history stays, and each date equals a full rebuild or is reported.

tests/histories plays the histories and judges them. A failure prints the steps and what each run said.
"""

import pytest

from tests.histories.feeds import CHANGES, RETENTION
from tests.histories.history import History
from tests.histories.oracle import ASKED, FOLLOWED, KEPT
from tests.histories.plots import EVENTS, draw_plot
from tests.histories.tally import Tally

CI_SEEDS = range(30)
LONG_SEEDS = range(200)
REASONS = {
    *("new", "changed", "streaming", "missing", "stale", "transform", "retry", "additional", "settle"),
    *("resumed", "decided", "full", "date_range"),
}
STEPS = {
    *RETENTION.keys() - {"no retention"},
    *CHANGES,
    *EVENTS,
    *("new days", "better shard", "streamed row", "mended row", "adoption", "chain"),
    *("decision keep_history", "decision rebuild"),
}


def play(open_sandbox, engine, seeds) -> Tally:
    tally = Tally()
    for seed in seeds:
        with open_sandbox() as bq:
            tally.play(History(bq, engine, draw_plot(seed)))
    if failures := tally.failures():
        pytest.fail("\n\n".join(failures), pytrace=False)
    return tally


@pytest.mark.slow
def test_histories_of_every_kind(open_sandbox, engine, pytestconfig):
    tally = play(open_sandbox, engine, LONG_SEEDS if pytestconfig.getoption("long") else CI_SEEDS)

    assert REASONS - tally.reasons.keys() == set()
    assert STEPS - tally.steps.keys() == set()
    assert {outcome for outcome, _ in tally.dates} >= {KEPT, FOLLOWED, ASKED}
    plots = [history.plot for history in tally.histories]
    assert {len(plot.sources) for plot in plots} == {1, 2, 3}
    assert {(plot.lookback > 0, plot.lookahead > 0) for plot in plots} >= {(True, False), (False, True), (True, True)}
    assert len({(plot.aggregates, plot.sources[0].rows_a_day) for plot in plots}) == 4
    assert any(habits.is_staging for plot in plots for habits in plot.sources)
