"""Modelled bytes billed for a GA4 property of 1 GB a day: run_flow against a fixed window.

python -m tests.benchmarks.bench_cost [--days 30] [--jobs 2] [--json FILE] [--chart docs/cost.svg]
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

from bqtools.local import Engine
from tests.benchmarks.cost_chart import chart
from tests.benchmarks.cost_measure import SCHEDULES, SIDES, VARIANTS, measure

DAYS = 30
HEADLINE = next(iter(VARIANTS))
IDLE = "a run with nothing new"


def totals(results: dict, variant: str) -> dict[str, tuple[float, float]]:
    """Our bytes and the baseline's for each case."""
    cases = {
        schedule: tuple(sum(sides[side]["by_kind"][variant].values()) for side in SIDES)
        for schedule, sides in results.items()
    }
    quiet = next(iter(SCHEDULES))
    if quiet not in results:
        return cases
    ours, baseline = results[quiet].values()
    idle = ours["by_reason"][variant]["nothing new"] / ours["runs"]["nothing new"]
    return {IDLE: (idle, cases[quiet][1] / baseline["runs"]["window"]), **cases}


def report(results: dict) -> list[tuple[str, str]]:
    def gb(size):
        return f"{size / 1e9:,.2f} GB"

    rows = [
        (f"{case}; {variant}", f"{gb(ours)} against {gb(baseline)}: {baseline / ours:.2f} times")
        for variant in VARIANTS
        for case, (ours, baseline) in totals(results, variant).items()
    ]
    for schedule, sides in results.items():
        ours = sides["run_flow"]
        rows.append((f"{schedule}: floor", gb(ours["floor"])))
        for name, side in sides.items():
            rows.append((f"{schedule}: wrong days, {name}", ", ".join(side["wrong_days"]) or "none"))
            kinds = ", ".join(f"{kind} {gb(size)}" for kind, size in side["by_kind"][HEADLINE].items())
            rows.append((f"{schedule}: by statement, {name}", kinds))
        reasons = (f"{why} {gb(size)} in {ours['runs'][why]} runs" for why, size in ours["by_reason"][HEADLINE].items())
        rows.append((f"{schedule}: by reason, run_flow", ", ".join(reasons)))
    return rows


def measure_alone(*arguments):
    with Engine() as engine:
        return measure(engine, *arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=DAYS)
    parser.add_argument("--schedule", action="append", choices=SCHEDULES, help="only this one; can be repeated")
    parser.add_argument("--every-hour", action="store_true", help="do every hourly run instead of sampling them")
    parser.add_argument("--jobs", type=int, default=2, help="processes")
    parser.add_argument("--json", type=Path, help="write every figure here")
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    options = parser.parse_args()
    schedules = options.schedule or list(SCHEDULES)
    with ProcessPoolExecutor(options.jobs, max_tasks_per_child=1) as pool:
        pending = {
            key: pool.submit(measure_alone, *key, options.days, options.every_hour) for key in product(schedules, SIDES)
        }
    results = {name: {side: pending[name, side].result() for side in SIDES} for name in schedules}
    if options.json:
        options.json.write_text(json.dumps({"days": options.days, "results": results}, indent=1))
    if options.chart:
        options.chart.write_text(chart(results, HEADLINE, options.days))
    for case, figure in report(results):
        print(f"{case}: {figure}")


if __name__ == "__main__":
    main()
