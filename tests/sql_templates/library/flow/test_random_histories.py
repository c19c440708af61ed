"""Whatever happens to a source, a lookup or a definition, history stays, and each date is right or reported.

tests/histories plays the histories and judges them. A failure prints the steps and what each run said.
"""

import pytest

from tests.histories.edits import plots as edits
from tests.histories.edits.history import EditHistory
from tests.histories.feeds import CHANGES, RETENTION
from tests.histories.history import History
from tests.histories.oracle import ASKED, FOLLOWED, KEPT
from tests.histories.plots import EVENTS, draw_plot
from tests.histories.tally import Tally

CI_SEEDS = range(30)
LONG_SEEDS = range(200)
EDIT_CI_SEEDS = [1, 3, 4, 5, 7, 8, 9]
EDIT_LONG_SEEDS = range(60)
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


def play(open_sandbox, engine, seeds, kind=History, draw=draw_plot) -> Tally:
    tally = Tally()
    for seed in seeds:
        with open_sandbox() as bq:
            tally.play(kind(bq, engine, draw(seed)))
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


@pytest.mark.slow
def test_histories_with_edits(open_sandbox, engine, pytestconfig):
    seeds = EDIT_LONG_SEEDS if pytestconfig.getoption("long") else EDIT_CI_SEEDS
    tally = play(open_sandbox, engine, seeds, EditHistory, edits.draw_edit_plot)

    assert {"transform", "lookup", "decided"} - tally.reasons.keys() == set()
    steps = {*edits.EDITS, *edits.HARMLESS_EDITS, "adoption", "chain", "decision keep_history", "decision rebuild"}
    assert steps - tally.steps.keys() == set()
    codes = {code for history in tally.histories for code in history.codes}
    assert {"outdated", "older", "pending", "lookup_shrank", "kept_before", "over_rebuild_budget"} - codes == set()
    plots = [history.plot for history in tally.histories]
    assert {plot.route for plot in plots} == set(edits.ROUTES)
    assert {(plot.join, plot.is_keyed) for plot in plots} == set(edits.JOINS)
