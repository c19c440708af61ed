"""Probes of how a run learns that something has changed, and of the result cache."""

from bqtools.operations.probes import samples
from bqtools.operations.probes.billing import REPORT
from bqtools.operations.probes.probe import expect, preparing, probe
from bqtools.operations.probes.samples import DAYS
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import ResourceId, identifier, literal
from bqtools.text import date_ranges
from bqtools.transform import options_function

_OWN_QUERIES = "Nothing to do for bqtools. In queries of your own, turn the cache off."


@probe(
    "A run sees a new shard and a changed option at once, with the result cache on.",
    "wrong_rows",
    "A run could take an old answer for today's, and report as up to date a table that is not.",
    f"Check your tables with `bqtools verify`. {REPORT}",
)
def fresh_plans(scratch: Scratch) -> None:
    source = samples.new_shards(scratch, DAYS[:2])
    sql = samples.call(
        scratch, "run_flow", source.id, source.transform, scratch.new_id("plan"), {"dry_run": True}, None
    )

    def start_on(index: int) -> None:
        carried = {"execution_options": {"earliest_date": str(DAYS[index])}}
        scratch.run(options_function(ResourceId.parse(f"{source.transform}_options"), carried, "").ddl)

    with preparing("a first plan"):
        start_on(0)
        scratch.run(sql, use_query_cache=True)
        start_on(1)
        samples.add_shard(scratch, source.id, DAYS[2])
    planned = scratch.run(sql, use_query_cache=True).rows[0]["dates"]
    expect(planned == list(DAYS[1:3]), f"It planned {date_ranges(planned) or 'nothing'}, not {date_ranges(DAYS[1:3])}.")


@probe(
    "The metadata of a partition shows an INSERT, an UPDATE and a DELETE at once.",
    "wrong_rows",
    "A run could miss a change to a partitioned source, at least until a later run.",
    f"Check tables over partitioned sources with `bqtools verify`. {REPORT}",
)
def partition_changes(scratch: Scratch) -> None:
    table = samples.new_table(scratch, DAYS)
    listing = samples.script(scratch, "partitions", table=table)
    changes = {
        "INSERT": f"INSERT INTO {identifier(table)} (day, a) VALUES ({literal(DAYS[0])}, 0)",
        "UPDATE": f"UPDATE {identifier(table)} SET a = 0 WHERE day = {literal(DAYS[1])} AND a = 1",
        "DELETE": f"DELETE FROM {identifier(table)} WHERE day = {literal(DAYS[2])} AND a = 1",
    }
    with preparing("the changes"):
        before = scratch.run(listing).rows
        scratch.run(";\n".join(changes.values()))
    unchanged = {row["partition_date"] for row in scratch.run(listing).rows if row in before}
    missed = [name for name, day in zip(changes, DAYS, strict=False) if day in unchanged]
    expect(not missed, f"It did not show the {' or the '.join(missed)}.")


def _expect_no_old_answer(scratch: Scratch, query: str, change: str) -> None:
    with preparing("a first answer"):
        before = scratch.run(query, use_query_cache=True).rows
        scratch.run(change)
    expect(scratch.run(query, use_query_cache=True).rows != before, "The same query gave its old answer again.")


@probe(
    "The result cache gives no outdated answer from `__TABLES__`.",
    "none",
    "The library's queries keep clear of the cache, which `fresh_plans` tries.",
    _OWN_QUERIES,
    is_relied_on=False,
)
def cached_tables(scratch: Scratch) -> None:
    table = ResourceId.parse(scratch.new_id("listed"))
    query = f"SELECT COUNT(*) FROM {identifier(table.sibling('__TABLES__'))} WHERE table_id = {literal(table.name)}"
    _expect_no_old_answer(scratch, query, f"CREATE TABLE {identifier(table)} (a INT64)")


@probe(
    "The result cache gives no outdated answer from a function that was replaced.",
    "none",
    "The library's queries keep clear of the cache, which `fresh_plans` tries.",
    _OWN_QUERIES,
    is_relied_on=False,
)
def cached_functions(scratch: Scratch) -> None:
    function = ResourceId.parse(scratch.new_id("options"))
    first, second = (options_function(function, {"version": version}, "").ddl for version in (1, 2))
    with preparing("a function"):
        scratch.run(first)
    _expect_no_old_answer(scratch, f"SELECT TO_JSON_STRING({identifier(function)}())", second)
