"""Probes of what a transaction can read, and of two runs that meet."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bqtools.operations.probes import samples
from bqtools.operations.probes.billing import REPORT, statements
from bqtools.operations.probes.jobs import Refused, is_refusal
from bqtools.operations.probes.probe import NotTriedError, describe, expect, preparing, probe
from bqtools.operations.probes.samples import DAYS, MIDDLE, ROWS
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import ResourceId, identifier, literal

_ONE_AT_A_TIME = f"Never let two runs of one flow overlap: pause its schedule before `bqtools run`. {REPORT}"
# If BigQuery made the rival wait for the lock, it would wait for good.
_RIVAL_SECONDS = 120


@probe(
    "A transform over a wildcard runs inside a transaction.",
    "failed_runs",
    "No flow over a sharded source can write, and that includes GA4's export. Nothing is lost.",
    f"Use only partitioned sources for now. {REPORT}",
)
def wildcard_in_transaction(scratch: Scratch) -> None:
    left = samples.count_rows(scratch, scratch.shared(samples.replace_from_shards).table)
    expect(left == len(DAYS) * ROWS, f"Replacing one day left {left} of {len(DAYS) * ROWS} rows.")


@probe(
    "An assertion sees the rows that its transaction has written.",
    "wrong_rows",
    "Assertions would judge a date's old rows, so they could let bad rows in and keep good ones out.",
    f"Do not trust assertions during a run: call their functions after it. {REPORT}",
)
def own_writes(scratch: Scratch) -> None:
    table = samples.new_table(scratch)
    assertion = samples.new_function(
        scratch,
        f"SELECT COUNT(*) AS rows_seen FROM {identifier(table)} WHERE day BETWEEN start_date AND end_date "
        "HAVING rows_seen = 0",
    )
    scratch.run(samples.script(scratch, "own_writes", table=table, assertion=assertion, day=MIDDLE))


@probe(
    "Shards and partitions can be listed inside a transaction.",
    "failed_runs",
    "A run cannot check for lost history before it commits, so it fails wherever it replaces rows. Nothing is lost.",
    f"Do not schedule flows yet. {REPORT}",
)
def metadata_in_transaction(scratch: Scratch) -> None:
    tables = {"shards": samples.shards(scratch).id, "partitions": samples.partitions(scratch).id}
    sql = samples.script(scratch, "metadata", table=samples.new_table(scratch), day=MIDDLE, **tables)
    [found] = scratch.run(sql).rows
    expect(
        found == {"shards": len(DAYS), "partitions": len(DAYS)},
        f"It saw {found['shards']} shards and {found['partitions']} partitions, of {len(DAYS)} each.",
    )


@probe(
    "`__TABLES__` dates an UPDATE by the COMMIT of its transaction.",
    "wrong_rows",
    "A run goes by that time to tell that a table has changed, and that a long rebuild is still alive. It could miss a "
    "change, or break off another run's rebuild.",
    f"Check your tables with `bqtools verify`, and pause a flow's schedule during a `full` run. {REPORT}",
)
def commit_time(scratch: Scratch) -> None:
    table = ResourceId.parse(samples.new_table(scratch, (MIDDLE,)))
    with preparing("the transaction"):
        done = scratch.run(
            f"BEGIN TRANSACTION; UPDATE {identifier(table)} SET a = 0 WHERE a = 1; SELECT 1; COMMIT TRANSACTION"
        )
    still_open_at = statements(scratch, done, "SELECT")[0].created
    modified_at = scratch.run(
        f"SELECT TIMESTAMP_MILLIS(last_modified_time) FROM {identifier(table.sibling('__TABLES__'))} "
        f"WHERE table_id = {literal(table.name)}"
    ).value
    expect(modified_at >= still_open_at, f"It gave {modified_at}, but the transaction was open at {still_open_at}.")


@dataclass(frozen=True)
class _Contest:
    has_loser: bool
    unknown_error: str | None
    """The loser's error, if the library does not know it for a conflict."""


def _contest(scratch: Scratch) -> _Contest:
    """One transaction takes a flow's lock and stays open, while a rival takes it as a run does."""
    destination = scratch.new_id("locked")
    with preparing("a lock"):
        scratch.run(samples.call(scratch, "open_state", destination, False))
    with scratch.jobs.session() as session:
        with preparing("a lock"):
            scratch.run(samples.script(scratch, "hold_lock", destination=destination), connection_properties=session)
        rival = scratch.jobs.unless_refused(
            samples.script(scratch, "rival_lock", destination=destination), seconds=_RIVAL_SECONDS
        )
        holder = scratch.jobs.unless_refused("COMMIT TRANSACTION", connection_properties=session)
    if isinstance(rival, Refused):
        return _Contest(has_loser=True, unknown_error=rival.message)
    return _Contest(has_loser=rival.value or isinstance(holder, Refused), unknown_error=None)


@probe(
    "Of two transactions that take one flow's lock, only one commits.",
    "wrong_rows",
    "Two runs that overlap could both write a date, and double its rows.",
    _ONE_AT_A_TIME,
)
def lock(scratch: Scratch) -> None:
    expect(scratch.shared(_contest).has_loser, "Both committed.")


@probe(
    "The library knows BigQuery's message for a transaction that lost to another.",
    "failed_runs",
    "The rows are right, but a run that meets another fails where it should be skipped, or wait.",
    f"Expect an alert when two runs overlap; the next run catches up. {REPORT}",
    is_relied_on=False,
)
def conflict_message(scratch: Scratch) -> None:
    contest = scratch.shared(_contest)
    if not contest.has_loser:
        raise NotTriedError("No transaction lost.")
    expect(contest.unknown_error is None, f"BigQuery said: {contest.unknown_error}")


@dataclass(frozen=True)
class _Race:
    rows: int
    error: str | None
    """That of one run, if BigQuery refused something in it."""


def _race(scratch: Scratch) -> _Race:
    source, destination = samples.shards(scratch), scratch.new_id("raced")
    sql = samples.call(scratch, "run_flow", source.id, source.transform, destination, None, None)
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(scratch.run, sql) for _ in range(2)]
    errors = [error for run in runs if isinstance(error := run.exception(), Exception)]
    if len(errors) == 1 and is_refusal(errors[0]):
        return _Race(samples.count_rows(scratch, destination), describe(errors[0]))
    with preparing("two runs"):
        first, second = (run.result().job for run in runs)
    if max(first.started, second.started) > min(first.ended, second.ended):
        raise NotTriedError("BigQuery ran one after the other.")
    return _Race(samples.count_rows(scratch, destination), None)


@probe(
    "Two first runs of a flow that start together write each row once.",
    "wrong_rows",
    "A flow's table can get its rows twice, or stay empty, when its first runs overlap.",
    _ONE_AT_A_TIME,
)
def simultaneous_runs(scratch: Scratch) -> None:
    race, wanted = scratch.shared(_race), len(DAYS) * ROWS
    if race.error and race.rows < wanted:
        raise NotTriedError(f"The run that was to write failed: {race.error}")
    expect(race.rows == wanted, f"The table has {race.rows:,} rows, not {wanted:,}.")


@probe(
    "Of two first runs that start together, neither fails.",
    "failed_runs",
    "A flow's first run can fail if another overlaps it. The next run catches up.",
    f"Let the first run finish before you start another. {REPORT}",
    is_relied_on=False,
)
def simultaneous_finish(scratch: Scratch) -> None:
    error = scratch.shared(_race).error
    expect(error is None, f"One failed: {error}")
