"""Run a flow's actions over landed events, and report what each one did. Nothing is written."""

import json
from dataclasses import dataclass
from datetime import date
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from bqtools.cloud.explain import message_of
from bqtools.cloud.jobs import job_and_rows, run_repeatable
from bqtools.errors import BqtoolsError, ConfigError
from bqtools.files.actions import Actions, result_columns
from bqtools.files.actions.pipeline import Step
from bqtools.sql import identifier, literal
from bqtools.transform import FlowContext

MAX_SAMPLES = 1000


@dataclass(frozen=True)
class Failure:
    message: str
    events: int
    sample_file: str
    sample_position: int
    sample_value: str | None


@dataclass(frozen=True)
class TracedStep:
    title: str
    events_in: int
    events_out: int
    """Those that go on. An event that fails is counted in `failures` instead."""
    failures: list[Failure]
    changed: list[str]
    """The fields that this step named or changed."""
    samples: list[dict[str, Any]]
    """The first events after it, by field name."""


@dataclass(frozen=True)
class Trace:
    start_date: date
    end_date: date
    steps: list[TracedStep]
    rows: list[dict[str, Any]]
    """The first rows of the result, by column name."""
    bytes_billed: int


def trace(
    client: bigquery.Client,
    actions: Actions,
    context: FlowContext,
    *,
    start_date: date | None = None,
    end_date: date | None = None,
    prefix: str | None = None,
    limit: int = 3,
) -> Trace:
    """Trace one date, by default the newest, or a range. `prefix` keeps the files whose names start with it."""
    if not 1 <= limit <= MAX_SAMPLES:
        raise ConfigError(f"Cannot show {limit} events: choose 1 to {MAX_SAMPLES}.")
    if start_date and end_date and start_date > end_date:
        raise ConfigError(f"The start date {start_date} is after the end date {end_date}: swap them.")
    pipeline = actions.pipeline(context)
    columns = result_columns(pipeline)
    try:
        client.get_table(str(context.source))
        end = end_date or _newest_date(client, context)
        start = start_date or end
        dates = {"start_date": literal(start), "end_date": literal(end)}
        sql = pipeline.render("files/trace.sql", **dates, prefix=prefix, limit=limit)
        job, rows = job_and_rows(client, sql)
        rows.sort(key=lambda row: row.place)
    except NotFound as error:
        raise BqtoolsError(f"{message_of(error)}. Run `bqtools deploy` and `bqtools ingest` first.") from error
    if not rows:
        files = f" from files that start with {prefix!r}" if prefix else ""
        raise BqtoolsError(f"No events{files} have landed for {start} to {end}: run `bqtools ingest`, or choose dates.")

    steps: list[TracedStep] = []
    for number, step in enumerate(pipeline.steps):
        before = pipeline.steps[number - 1] if number else None
        steps.append(_summarise(step, before, [row for row in rows if row.step == number], steps))
    result = [{column: sample[name] for column, name in columns.items()} for sample in steps[-1].samples]
    return Trace(start, end, steps, result, job.total_bytes_billed or 0)


def _newest_date(client: bigquery.Client, context: FlowContext) -> date:
    call = f"CALL {identifier(f'{context.library}.get_last_date_partition')}({literal(str(context.source))}, newest)"
    newest: date | None = next(run_repeatable(client, f"DECLARE newest DATE; {call}; SELECT newest"))[0]
    if newest is None:
        raise BqtoolsError(f"No events have landed in {context.source}: run `bqtools ingest` first.")
    return newest


def _summarise(step: Step, before: Step | None, rows: list[bigquery.Row], earlier: list[TracedStep]) -> TracedStep:
    known = {failure.message for each in earlier for failure in each.failures}
    passed = [row for row in rows if row.message is None]
    failed = [(row, json.loads(row.problem)) for row in rows if row.place == 0 and row.message not in (None, *known)]
    failures = [Failure(row.message, row.events, at["file"], at["position"], at["value"]) for row, at in failed]
    events_out = passed[0].events if passed else 0
    return TracedStep(
        title=step.title,
        events_in=earlier[-1].events_out if earlier else events_out + sum(each.events for each in failures),
        events_out=events_out,
        failures=sorted(failures, key=lambda failure: failure.message),
        changed=[name for name, sql in step.columns.items() if before is None or before.columns.get(name) != sql],
        samples=[_fields(step, json.loads(row.fields)) for row in passed],
    )


def _fields(step: Step, values: dict[str, Any]) -> dict[str, Any]:
    return {name: values[f"c{number}"] for number, name in enumerate(step.columns, start=1)}
