"""Probes of what BigQuery reads for the library's own statements. They go by bytes processed, which has no minimum."""

from collections.abc import Callable

from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.library.templates import render_template
from bqtools.operations.probes import samples
from bqtools.operations.probes.jobs import Done
from bqtools.operations.probes.probe import NotTriedError, expect, preparing, probe
from bqtools.operations.probes.samples import COLUMN_BYTES, DAYS, MIDDLE, Replacement
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import identifier, literal

REPORT = "Report this output to bqtools' maintainers."
UNPRUNED = f"Schedule no flow over a large source, and set a daily query quota on the project. {REPORT}"


def bytes_read(job: bigquery.QueryJob) -> int:
    """Of a statement that must have read something."""
    if not job.total_bytes_processed:
        raise NotTriedError("BigQuery did not say how many bytes the statement read.")
    return int(job.total_bytes_processed)


def expect_to_read(job: bigquery.QueryJob, needed: int) -> None:
    """A day or a column too many is at least a third more, in every probe."""
    read = bytes_read(job)
    expect(read < 1.25 * needed, f"BigQuery counted {read:,} bytes where {needed:,} are needed.")


def statements(scratch: Scratch, script: Done, statement_type: str) -> list[bigquery.QueryJob]:
    """A script's child jobs of one type, such as INSERT."""
    found = [child for child in scratch.jobs.children(script.job) if child.statement_type == statement_type]
    if not found:
        raise NotTriedError(f"BigQuery listed no {statement_type} among the script's jobs.")
    return found


def largest_insert(scratch: Scratch, run: Done) -> bigquery.QueryJob:
    """That of the transform's rows. A run also writes to its own tables."""
    return max(statements(scratch, run, "INSERT"), key=lambda job: job.total_bytes_processed or 0)


def _statement_of(
    scratch: Scratch, replace: Callable[[Scratch], Replacement], statement_type: str
) -> bigquery.QueryJob:
    with preparing(f"the {statement_type}"):
        return statements(scratch, scratch.shared(replace).script, statement_type)[0]


@probe(
    "A transform over shards reads only those of its dates.",
    "higher_bill",
    "The rows are right, but every batch over a sharded source pays for all of its history.",
    UNPRUNED,
)
def shard_pruning(scratch: Scratch) -> None:
    expect_to_read(_statement_of(scratch, samples.replace_from_shards, "INSERT"), COLUMN_BYTES)


@probe(
    "A transform over a partitioned table reads only the partitions of its dates.",
    "higher_bill",
    "The rows are right, but every batch over a partitioned source pays for all of its history.",
    UNPRUNED,
)
def partition_pruning(scratch: Scratch) -> None:
    expect_to_read(_statement_of(scratch, samples.replace_from_partitions, "INSERT"), 2 * COLUMN_BYTES)


@probe(
    "A dry run of a transform counts only the shards and partitions of its dates.",
    "failed_runs",
    "`plan` overstates prices, and `deploy` may refuse a sound transform for reading all history.",
    f"Give each flow its `lookback_days` and `lookahead_days` yourself. {REPORT}",
)
def dry_run_pruning(scratch: Scratch) -> None:
    for source, columns in ((samples.shards(scratch), 1), (samples.partitions(scratch), 2)):
        sql = f"SELECT * FROM {identifier(source.transform)}({literal(MIDDLE)}, {literal(MIDDLE)})"
        expect_to_read(dry_run(scratch.client, sql), columns * COLUMN_BYTES)


@probe(
    "Deleting whole days from a clustered table is free.",
    "higher_bill",
    "The rows are right, but rebuilding a date of a clustered table also pays once for its old rows.",
    "Go by the figures for a billed DELETE in docs/performance.md, or set no `clustering_column_list`.",
    is_relied_on=False,
)
def free_delete(scratch: Scratch) -> None:
    delete = _statement_of(scratch, samples.replace_from_partitions, "DELETE")
    if delete.total_bytes_processed is None:
        raise NotTriedError("BigQuery did not say how many bytes the DELETE read.")
    expect(delete.total_bytes_processed == 0, f"The DELETE read {delete.total_bytes_processed:,} bytes.")


@probe(
    "Two scans of one wildcard, over other shards and columns, are billed separately.",
    "higher_bill",
    "The rows are right, but `ga4_events` pays for every column of the days around those that it builds.",
    "Go by the figures for shared scans in docs/performance.md.",
    is_relied_on=False,
)
def separate_scans(scratch: Scratch) -> None:
    wildcard = identifier(f"{samples.shards(scratch).id}*")
    done = scratch.run(
        f"SELECT a FROM {wildcard} WHERE _TABLE_SUFFIX = '{DAYS[0]:%Y%m%d}' "
        f"UNION ALL SELECT b FROM {wildcard} WHERE _TABLE_SUFFIX = '{DAYS[1]:%Y%m%d}'"
    )
    expect_to_read(done.job, 2 * COLUMN_BYTES)


@probe(
    "A script's counters of bytes include a dynamic INSERT, before its transaction ends.",
    "higher_bill",
    "The rows are right, but a run cannot stop itself when it bills far more than it planned, and `history` "
    "understates what runs cost.",
    f"Set a daily query quota on the project. {REPORT}",
)
def byte_counters(scratch: Scratch) -> None:
    source, table = samples.partitions(scratch).id, samples.new_table(scratch)
    insert = f"INSERT INTO {identifier(table)} (day, a) SELECT day, a FROM {identifier(source)}"
    done = scratch.run(render_template("scripts/probes/counters.sql", insert=insert))
    read = bytes_read(statements(scratch, done, "INSERT")[0])
    expect(done.value >= read, f"`@@script.bytes_processed` was {done.value:,} after an INSERT that read {read:,}.")
