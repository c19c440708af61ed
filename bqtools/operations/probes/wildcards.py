"""Probes of wildcards over shards that are very many, or not alike."""

from datetime import date, timedelta

from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side
from bqtools.operations.probes import samples
from bqtools.operations.probes.billing import REPORT, expect_to_read, largest_insert
from bqtools.operations.probes.jobs import Done
from bqtools.operations.probes.probe import expect, preparing, probe
from bqtools.operations.probes.samples import COLUMN_BYTES, MIDDLE, ROWS
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import ResourceId, identifier, literal

MANY = 1001
_MEND_BY_HAND = f"After you restore an old shard, create the latest one again as a copy of itself. {REPORT}"


@probe(
    "A wildcard matches the fields of structs by name, and gives NULL for one that an older shard lacks.",
    "wrong_rows",
    "Dates from before Google last added a field to the export could fail, or get values in the wrong fields.",
    f"Set `earliest_date` to a day that has today's schema. {REPORT}",
)
def older_shards(scratch: Scratch) -> None:
    prefix = scratch.new_id("nested_")
    with preparing("two shards"):
        for suffix, fields in (("old", "1 AS b, 2 AS a"), ("new", "3 AS a, 4 AS added, 5 AS b")):
            scratch.run(f"CREATE TABLE {identifier(prefix + suffix)} AS SELECT [STRUCT({fields})] AS items")
    old = scratch.run(
        f"SELECT item.* FROM {identifier(prefix + '*')}, UNNEST(items) AS item WHERE _TABLE_SUFFIX = 'old'"
    )
    expect(old.rows == [{"a": 2, "added": None, "b": 1}], f"A struct with b = 1 and a = 2 came as {old.rows}.")


def _run_beside_restored_shard(scratch: Scratch) -> Done:
    """The shard that was created last lacks the column that the transform reads."""
    source = samples.new_shards(scratch)
    with preparing("a shard"):
        scratch.run(f"CREATE TABLE {identifier(f'{source.id}20190101')} AS SELECT 1 AS b")
    one_day = {"earliest_date": str(MIDDLE), "latest_date": str(MIDDLE)}
    destination = scratch.new_id("mended")
    return scratch.run(samples.call(scratch, "run_flow", source.id, source.transform, destination, one_day, None))


@probe(
    "A run can read around a restored shard of an older format.",
    "failed_runs",
    "A flow is refused while an old shard or another table sets the schema of its wildcard. The rows are right, and "
    "it goes on with the next shard.",
    _MEND_BY_HAND,
    is_relied_on=False,
)
def restored_shard(scratch: Scratch) -> None:
    written = scratch.shared(_run_beside_restored_shard).rows[0]["rows_written"]
    expect(written == ROWS, f"It wrote {written} of {ROWS} rows.")


@probe(
    "A run that reads around a restored shard still reads only the shards of its dates.",
    "higher_bill",
    "The rows are right, but while an old shard or another table sets the schema of a wildcard, every batch pays for "
    "all of its history.",
    _MEND_BY_HAND,
)
def restored_pruning(scratch: Scratch) -> None:
    with preparing("a run beside a restored shard"):
        run = scratch.shared(_run_beside_restored_shard)
    expect_to_read(largest_insert(scratch, run), COLUMN_BYTES)


@probe(
    "A source can have more than 1,000 shards.",
    "failed_runs",
    "A flow over a sharded source stops when that has about three years of daily shards. Nothing is lost.",
    f"Keep fewer shards under the prefix, or copy them into a partitioned table. {REPORT}",
)
def many_shards(scratch: Scratch) -> None:
    """All but the first and the last are empty: a request makes one of those much faster than a job would."""
    days = [date(2020, 1, 1) + timedelta(number) for number in range(MANY)]
    source = samples.new_shards(scratch, (days[0], days[-1]))
    schema = [bigquery.SchemaField(name, "INT64") for name in ("a", "b")]

    def add_empty_shard(day: date) -> None:
        scratch.jobs.raise_if_stopped()
        scratch.client.create_table(bigquery.Table(f"{source.id}{day:%Y%m%d}", schema), exists_ok=True)

    with preparing(f"{MANY:,} shards"):
        side_by_side(add_empty_shard, days[1:-1])
    every_day = f"{identifier(source.transform)}({literal(days[0])}, {literal(days[-1])})"
    read = scratch.run(f"SELECT COUNT(a) FROM {every_day}").value
    expect(read == 2 * ROWS, f"The transform read {read} of {2 * ROWS} rows.")
    listed = scratch.run(samples.script(scratch, "shards", prefix=ResourceId.parse(source.id))).value
    expect(listed == MANY, f"The library found {listed:,} of {MANY:,} shards.")
