"""Play the timeline for one side under one schedule, and add up the modelled bills."""

from collections import Counter, defaultdict
from itertools import product

from bqtools.library.routines import render_library
from bqtools.local.billing import Bill, Rules
from tests.benchmarks import cost_timeline as timeline
from tests.benchmarks.cost_sides import FixedWindow, RunFlow, Side
from tests.support.sandbox import Sandbox

BYTES_PER_DAY = 10**9
SIDES = {"run_flow": RunFlow, "baseline": FixedWindow}
SCHEDULES = {
    # name: (hourly, streaming)
    "hourly schedule, daily export only": (True, False),
    "hourly schedule, with streaming": (True, True),
    "daily schedule, daily export only": (False, False),
    "daily schedule, with streaming": (False, True),
}
VARIANTS = {
    f"assertions {'on' if asserts else 'off'}, DELETE {'free' if free else 'billed'}, "
    f"scans {'shared' if shared else 'separate'}": (asserts, Rules(free, shared))
    for asserts, free, shared in product((True, False), (True, False), (False, True))
}


def kind_of(bill: Bill, side: Side) -> str:
    if f"`{side.assertion}`" in bill.text:
        return "assertion"
    if bill.rewritten and bill.rewritten.table == str(side.table):
        return bill.statement_type
    if bill.statement_type == "INSERT" and f"`{side.transform}`" in bill.text:
        return "transform"
    return "bookkeeping"


def measure(engine, schedule: str, side_name: str, days: int, every_hour: bool = False) -> dict:
    """Bytes billed under each variant, by kind of statement and by the reasons of a run."""
    is_hourly, streaming = SCHEDULES[schedule]
    follows_changes = SIDES[side_name].follows_changes
    moments = timeline.hourly(days, follows_changes, every_hour) if is_hourly else timeline.daily(days)
    by_kind, by_reason, runs, floor = defaultdict(Counter), defaultdict(Counter), Counter(), 0
    client = engine.client("bench-project")
    with Sandbox(client) as library, Sandbox(client, lambda: library.dataset) as bq:
        try:
            library.deploy(render_library(library.dataset))
            export = timeline.Export(engine, bq, streaming)
            shard = str(export.sample.shard(timeline.day(-2)))
            factor = BYTES_PER_DAY / export.size(shard)
            side = SIDES[side_name](bq)
            side.build(export.now.date())
            engine.meter.scale = {f"{side.source}*": factor, str(side.table): factor}
            for moment in moments:
                export.advance(moment)
                floor += moment.runs * sum(map(export.size, export.changed))
                with engine.meter.record() as bills:
                    reason = side.run(moment.at.date())
                if moment.runs > 1 and reason not in ("nothing new", "streaming", "changed", "window"):
                    raise AssertionError(f"{moment} cannot stand for other runs, since it did {reason}")
                runs[reason] += moment.runs
                for bill, (variant, (asserts, rules)) in product(bills, VARIANTS.items()):
                    kind = kind_of(bill, side)
                    billed = moment.runs * bill.billed(rules) if asserts or kind != "assertion" else 0
                    by_kind[variant][kind] += billed
                    by_reason[variant][reason] += billed
            wrong_days = side.wrong_days(export.now.date())
        finally:
            engine.meter.scale = {}
            engine.set_clock(None)
    # Only the side that follows changes is sampled at every change, so only its floor is exact.
    floors = {"floor": floor} if follows_changes else {}
    return {"runs": runs, "by_kind": by_kind, "by_reason": by_reason, "wrong_days": wrong_days, **floors}
