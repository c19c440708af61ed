"""What one call costs: its child jobs, its modelled bytes, and the time that it would take on BigQuery."""

import time

from tests.support.flows import observing

# Wall-clock seconds of small jobs, from responses that the bqemulator project recorded on BigQuery.
SECONDS = {"query": 0.7, "expression": 0.6, "information_schema": 1.0, "transaction": 0.75, "write": 2.5}


def predicted_seconds(step) -> float:
    if step.kind == "query" and "INFORMATION_SCHEMA" in step.text:
        return SECONDS["information_schema"]
    return SECONDS.get(step.kind, SECONDS["write"])


def measure(engine, call) -> str:
    steps = []
    with engine.meter.record() as bills, observing(engine, steps.append):
        start = time.perf_counter()
        call()
        seconds = time.perf_counter() - start
    jobs = [step for step in steps if step.is_job]
    statements = sum(step.kind != "expression" for step in jobs)
    mib = sum(bill.billed() for bill in bills) // 2**20
    predicted = sum(map(predicted_seconds, jobs))
    return f"{seconds:.2f} s, {statements} statements, {len(jobs)} child jobs, {mib} MiB, {predicted:.0f} s predicted"
