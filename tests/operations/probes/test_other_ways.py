"""Each probe fails where BigQuery behaves the other way. tests/test_bigquery_assumptions.py shows that each passes."""

import threading
from dataclasses import dataclass

import pytest
from local_bigquery.catalog import row_access
from local_bigquery.errors import BigQueryError
from local_bigquery.models import JobStatistics2
from sqlglot import exp

from bqtools import Project
from bqtools.local import catalog, observation, statements, transaction
from bqtools.local.billing.bill import Rules
from bqtools.local.billing.expressions import ExpressionTracer, NotConstantError
from bqtools.local.billing.queries import Tracer
from bqtools.local.billing.values import Relation
from bqtools.local.corrections import wildcards
from bqtools.local.interpreter import Interpreter
from bqtools.operations.probes import PROBES, ga4, samples
from tests.support.proxy import reply

pytestmark = [pytest.mark.billed, pytest.mark.slow, pytest.mark.no_type_check]
DEPLOY_LIBRARY = samples.deploy_library
OTHER_WAYS = {}


@dataclass
class World:
    engine: object
    proxy: object
    observe: object
    patch: object

    def refuse(self, applies, message):
        def observer(seen):
            if applies(seen):
                raise BigQueryError("invalidQuery", message)

        self.observe(observer)

    def wrap(self, owner, name, wrapper):
        original = getattr(owner, name)
        self.patch(owner, name, lambda *arguments: wrapper(original, *arguments))

    def edit_replies(self, pattern, edit):
        def answer(call):
            body = call.forward().json
            edit(body)
            return reply(body)

        self.proxy.on(pattern, answer, times=None)

    def stop_pruning_through(self, hides):
        def formula(original, tracer, node, *rest):
            if any(map(hides, node.walk())):
                raise NotConstantError
            return original(tracer, node, *rest)

        self.wrap(ExpressionTracer, "_formula", formula)


def fails(**outcomes):
    """By probe: words in what it saw, if it is to fail; None, if it is to pass all the same."""

    def register(behaviour):
        OTHER_WAYS[behaviour.__name__] = (behaviour, outcomes)

    return register


def in_transaction(seen):
    return seen.scope.connection.transaction is not None


@fails(routines="strict mode")
def procedures_are_refused(world):
    world.patch(samples, "deploy_library", DEPLOY_LIBRARY)
    world.refuse(lambda seen: seen.text.startswith("CREATE OR REPLACE PROCEDURE"), "Not valid in strict mode")


@fails(
    shard_pruning="4,000 bytes where 800",
    partition_pruning="8,000 bytes where 1,600",
    dry_run_pruning="4,000 bytes where 800",
    separate_scans=None,
)
def arguments_do_not_prune(world):
    world.stop_pruning_through(lambda node: isinstance(node, exp.Column) and node.name == "start_date")


@fails(ga4_pruning="half a year before", restored_pruning="where 800", ga4_transform=None, dry_run_pruning=None)
def concat_does_not_prune(world):
    world.patch(ga4, "every_option", lambda _: {})
    world.stop_pruning_through(lambda node: isinstance(node, exp.Concat))


@fails(negated_pruning="2,400 bytes where 1,600", dry_run_pruning=None)
def not_does_not_prune(world):
    world.stop_pruning_through(lambda node: isinstance(node, exp.Not))


@fails(field_pruning="fields that it does not use", ga4_transform="too complex")
def unions_read_whole_structs_and_the_planner_gives_up(world):
    def combine(original, *arguments):
        union = original(*arguments)
        structs = [column.whole() for column in union.row.fields.values() if column.fields]
        return Relation(union.row, union.needs.union(*structs), union.accesses)

    def planner(seen):
        if seen.text.count("SELECT") > 80:
            raise BigQueryError("resourcesExceeded", "Not enough resources for query planning: too complex")

    world.wrap(Tracer, "_combine", combine)
    world.observe(planner)


@fails(free_delete="read 2,400 bytes", separate_scans="3,200 bytes where 1,600", partition_pruning=None)
def the_dearer_prices_hold(world):
    world.patch(world.engine.meter, "rules", Rules(free_delete=False, shared_scans=True))


@fails(restored_shard="Reserved name")
def no_column_may_be_called_like_the_suffix(world):
    world.refuse(lambda seen: seen.kind == "ddl" and "AS _TABLE_SUFFIX" in seen.text, "Reserved name")


@fails(older_shards="Cannot read field items")
def shards_need_equal_structs(world):
    world.patch(wildcards, "_clashes", lambda have, want: have != want)


@fails(wildcard_in_transaction="No wildcards", partition_pruning=None)
def transactions_take_no_wildcard(world):
    def read(original, wildcard, snapshot=None):
        if snapshot is not None:
            raise BigQueryError("invalidQuery", "No wildcards in a transaction")
        return original(wildcard)

    world.wrap(wildcards, "matches", read)


@fails(own_writes="did not find the new row")
def functions_see_only_committed_rows(world):
    written = []

    def hide(seen):
        if in_transaction(seen) and seen.text.startswith("INSERT"):
            written.append(seen.text.split("`")[1])
        elif in_transaction(seen) and seen.kind == "query":
            seen.duckdb(f"DELETE FROM {seen.duckdb_name(written[-1])}")

    world.observe(hide)


@fails(metadata_in_transaction="No metadata")
def transactions_take_no_metadata(world):
    world.refuse(lambda seen: seen.dynamic and in_transaction(seen) and "__TABLES__" in seen.text, "No metadata here")


@fails(lock="Both committed", simultaneous_runs="1,000 rows, not 500")
def an_update_locks_nothing(world):
    both_write = threading.Barrier(2)

    def dml(original, text, *rest):
        if text.startswith("INSERT") and "_raced`" in text:
            both_write.wait(60)
        is_lock = text.startswith("UPDATE") and "writer" in text
        return JobStatistics2(statementType="UPDATE") if is_lock else original(text, *rest)

    world.wrap(statements, "dml", dml)
    world.wrap(transaction.Transaction, "wrote", lambda wrote, self, table, parts, _: wrote(self, table, parts, False))


@fails(conflict_message="is busy", lock=None)
def conflicts_are_reworded(world):
    world.patch(transaction, "aborted", lambda table: BigQueryError("invalidQuery", f"{table} is busy"))


@fails(simultaneous_finish="One at a time", simultaneous_runs=None)
def the_later_run_is_refused(world):
    runs = {}

    def is_later(seen):
        return seen.procedure and seen.is_job and runs.setdefault("first", seen.job_id) != seen.job_id

    world.refuse(is_later, "One at a time")


@fails(first_run="No MERGE")
def a_statement_of_a_run_is_refused(world):
    world.refuse(lambda seen: seen.text.startswith("MERGE"), "No MERGE in a procedure")


@fails(fresh_plans="It planned 2026-01-01 to 2026-01-02", cached_tables="old answer", cached_functions="old answer")
def the_cache_answers_whatever_it_has_seen(world):
    first_jobs, answers = {}, {}

    def start(call):
        job = call.request.json["jobReference"]["jobId"]
        if call.query.get("useQueryCache", True):
            answers[job] = first_jobs.setdefault(call.query["query"], job)
        return call.forward()

    def results(call):
        job = call.request.path.rpartition("/")[2]
        return call.forward(call.request.full_path.replace(job, answers.get(job, job)))

    world.proxy.on(r"^POST \S+/jobs ", start, times=None)
    world.proxy.on(r"^GET \S+/queries/", results, times=None)


@fails(partition_changes="did not show the UPDATE.")
def partitions_keep_their_first_time(world):
    world.patch(catalog, "partition_times", lambda table: {})


@fails(commit_time="but the transaction was open")
def a_write_is_dated_by_its_statement(world):
    def wrote(original, self, table, partitions, mutated):
        original(self, table, partitions, mutated)
        world.patch(transaction, "publish", lambda *_: None)
        catalog.touch(table, partitions, same_columns=True)

    world.wrap(transaction.Transaction, "wrote", wrote)


@fails(byte_counters="was 0 after an INSERT that read 8,000")
def bytes_count_only_after_the_commit(world):
    def forget(seen):
        if in_transaction(seen):
            seen.scope.system["script.bytes_processed"] = 0

    world.observe(forget)


@fails(default_collation="No clustering on a collated column")
def a_table_cannot_shed_the_default_collation(world):
    world.refuse(lambda seen: seen.dynamic and "CLUSTER BY" in seen.text, "No clustering on a collated column")


@fails(far_expiry="expires on 2100-01-01")
def expiries_are_cut_short(world):
    def edit(table):
        table["expirationTime"] = str(min(int(table["expirationTime"]), 4102444800000))

    world.edit_replies(r"^GET \S+/tables/", edit)


@fails(row_policies="would not notice")
def a_policy_for_all_rows_allows_sampling(world):
    world.patch(row_access, "predicate", lambda *_: None)


@fails(row_policies="No sampling")
def sampling_never_works(world):
    world.refuse(lambda seen: seen.dynamic and "TABLESAMPLE" in seen.text, "No sampling")


@fails(many_shards="Too many tables")
def wildcards_have_a_limit(world):
    def matches(original, *arguments):
        if len(found := original(*arguments)) > 10:
            raise BigQueryError("resourcesExceeded", "Too many tables for query")
        return found

    world.patch("bqtools.operations.probes.wildcards.MANY", 11)
    world.wrap(wildcards, "matches", matches)


@fails(routines_read_back="A second deploy would write", routine_list=None)
def bodies_are_reformatted(world):
    def edit(listing):
        for routine in listing["routines"]:
            routine["definitionBody"] = routine["definitionBody"].lower()

    world.edit_replies(r"^GET \S+/routines$", edit)


@fails(routine_list="They came without")
def the_mask_is_ignored(world):
    world.edit_replies(
        r"^GET \S+/routines$", lambda listing: [each.pop("definitionBody") for each in listing["routines"]]
    )


@fails(row_count="It was NULL")
def dynamic_statements_set_no_row_count(world):
    def execute(original, interpreter, statement):
        original(interpreter, statement)
        interpreter.context.system["row_count"] = None

    world.wrap(Interpreter, "execute", execute)


@fails(plain_expressions="SET, IF, CALL", query_expressions=None)
def every_expression_is_a_job(world):
    world.patch(observation, "_needs_a_job", lambda _: True)


@fails(query_expressions="took 1 jobs, and a stored function 0", plain_expressions=None)
def functions_take_no_job(world):
    world.patch(observation, "_needs_a_job", lambda text: "SELECT" in text)


def test_every_probe_is_shown_to_fail():
    assert {name for _, outcomes in OTHER_WAYS.values() for name, seen in outcomes.items() if seen} == PROBES.keys()


@pytest.mark.parametrize("other_way", OTHER_WAYS)
def test_the_probes_tell(other_way, engine, proxy, observe, shared_library, monkeypatch):
    behave, outcomes = OTHER_WAYS[other_way]
    behave(World(engine, proxy, observe, monkeypatch.setattr))

    [report] = Project.from_dict({"project": "test-project", "regions": ["us"]}).doctor_live(outcomes)

    statuses = {name: "failed" if seen else "ok" for name, seen in outcomes.items()}
    assert {result.name: result.status for result in report.results} == statuses, report.results
    for result in report.results:
        assert (outcomes[result.name] or "") in result.detail
        assert bool(result.meaning) == bool(result.advice) == (result.status == "failed")
