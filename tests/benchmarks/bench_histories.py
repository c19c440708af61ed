"""How often run_flow guesses the intent of a loss wrong, in random histories that the tests do not play.

Two arguments give another range of seeds, and `-v` prints every history.
"""

import sys

from bqtools.library.routines import render_library
from bqtools.local import Engine
from tests.histories.feeds import DELETIONS
from tests.histories.history import AT_THE_OLDEST_END, History
from tests.histories.oracle import AFTER_KEEPING, ASKED, DESTROYED, FOLLOWED, LAPSED, SILENT
from tests.histories.plots import draw_plot
from tests.histories.tally import Tally
from tests.support.sandbox import Sandbox

SEEDS = range(2000, 2050)


def play(engine, seeds, is_verbose=False) -> Tally:
    client, tally = engine.client("bench-project"), Tally()
    engine.meter.prices_jobs = False
    with Sandbox(client) as library:
        library.deploy(render_library(library.dataset))
        for seed in seeds:
            with Sandbox(client, lambda: library.dataset) as bq:
                history = tally.play(History(bq, engine, draw_plot(seed)))
            if is_verbose:
                print(*history.story, *history.faults, sep="\n", flush=True)
    return tally


def figures(tally):
    yield "histories", f"{len(tally.histories)}, with {tally.run_count} runs"
    retention, deletions = tally.retention_steps(), [*DELETIONS, AT_THE_OLDEST_END, AFTER_KEEPING]
    for name, steps in [("all retention", retention), *((step, [step]) for step in retention)]:
        yield name, f"took rows of {tally.count(steps=steps)} dates, {tally.count([DESTROYED], steps)} destroyed"
    for name, steps in [("all deletions on purpose", deletions), *((step, [step]) for step in deletions)]:
        outcomes = (f"{tally.count([outcome], steps)} {outcome}" for outcome in (FOLLOWED, ASKED, LAPSED, SILENT))
        yield name, f"{tally.count(steps=steps)} dates, {', '.join(outcomes)}"
    yield "failures, by the standard of the tests", len(tally.failures())


if __name__ == "__main__":
    bounds = [int(argument) for argument in sys.argv[1:] if argument != "-v"]
    with Engine() as engine:
        for case, figure in figures(play(engine, range(*bounds) if bounds else SEEDS, "-v" in sys.argv)):
            print(f"{case}: {figure}")
