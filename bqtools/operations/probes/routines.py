"""Probes of how BigQuery takes the library's routines, gives them back and runs their scripts."""

from bqtools.cloud.listing import ROUTINE_FIELDS, list_resources
from bqtools.deploy.library import library_writes
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_library import LiveLibrary
from bqtools.operations.probes import samples
from bqtools.operations.probes.billing import REPORT
from bqtools.operations.probes.probe import NotTriedError, expect, preparing, probe
from bqtools.operations.probes.samples import DAYS, ROWS
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import identifier, literal
from bqtools.text import first_few

_REPEATS = 5


@probe(
    "Every routine of the library is accepted as it is written, in strict mode.",
    "failed_runs",
    "`bqtools deploy` stops, and no flow can run.",
    REPORT,
)
def routines(scratch: Scratch) -> None:
    scratch.shared(samples.deploy_library)


@probe(
    "A first run builds a flow's table, and a second finds nothing to do.",
    "failed_runs",
    "`run_flow` does not work here as it does in bqtools' tests.",
    f"Do not schedule flows yet. {REPORT}",
)
def first_run(scratch: Scratch) -> None:
    source, destination = samples.partitions(scratch), scratch.new_id("built")
    sql = samples.call(scratch, "run_flow", source.id, source.transform, destination, None, None)
    scratch.run(sql, use_query_cache=True)
    written, wanted = samples.count_rows(scratch, destination), len(DAYS) * ROWS
    expect(written == wanted, f"The table has {written:,} rows, not {wanted:,}.")
    [second] = scratch.run(sql, use_query_cache=True).rows
    expect(second["status"] == "idle", f"The second run built {len(second['dates'])} dates again.")


@probe(
    "A routine reads back as it was written.",
    "slower",
    "`plan` always shows changes, and each deploy writes those routines again, which cancels their authorization.",
    f"Authorize datasets rather than routines. {REPORT}",
    is_relied_on=False,
)
def routines_read_back(scratch: Scratch) -> None:
    live = LiveLibrary(LiveDataset.read(scratch.client, samples.library(scratch)))
    differing = [routine.id.name for routine in library_writes(live, scratch.client.location)]
    expect(not differing, f"A second deploy would write {first_few(differing, 3)}.")


@probe(
    "A list of routines comes with their bodies, when `readMask` asks for them.",
    "slower",
    "The results are the same, but `plan` and `deploy` need one more request for each routine.",
    "Nothing to do.",
    is_relied_on=False,
)
def routine_list(scratch: Scratch) -> None:
    samples.partitions(scratch)
    dataset = scratch.client.get_dataset(scratch.dataset)
    listed = list_resources(scratch.client, dataset.path, "routines", maxResults=1000, readMask=ROUTINE_FIELDS)
    if not listed:
        raise NotTriedError("BigQuery listed no routine.")
    expect(all("definitionBody" in routine for routine in listed), "They came without.")


@probe(
    "`@@row_count` describes DML that EXECUTE IMMEDIATE ran.",
    "none",
    "The library counts rows by queries, and does not read that variable.",
    "Nothing to do for bqtools. Do not rely on it in scripts of your own.",
    is_relied_on=False,
)
def row_count(scratch: Scratch) -> None:
    insert = f"INSERT INTO {identifier(samples.new_table(scratch))} (a) VALUES (1), (2), (3)"
    counted = scratch.run(f"EXECUTE IMMEDIATE {literal(insert)}; SELECT @@row_count").value
    expect(counted == 3, f"It was {literal(counted)} after an INSERT of 3 rows.")


def _jobs_for(scratch: Scratch, statement: str) -> float:
    """How many child jobs a statement takes, which may use the variable `n`. The last SELECT is one too."""
    job = scratch.run(f"DECLARE n INT64;\n{f'{statement};' * _REPEATS}\nSELECT n").job
    if not job.num_child_jobs:
        raise NotTriedError("BigQuery did not say how many jobs the script ran.")
    return float(job.num_child_jobs - 1) / _REPEATS


@probe(
    "An expression with no subquery and no stored function takes no job.",
    "slower",
    "The rows and the bill are the same, but a run has many times the jobs that docs/performance.md counts, and "
    "takes that much longer.",
    "Time a run, and leave more than that between scheduled runs.",
    is_relied_on=False,
)
def plain_expressions(scratch: Scratch) -> None:
    procedure = identifier(scratch.new_id("procedure"))
    with preparing("a procedure"):
        scratch.run(f"CREATE PROCEDURE {procedure}(a INT64, OUT b INT64) BEGIN SET b = a; END")
    statements = {
        "SET": "SET n = LENGTH(FORMAT('%t', CURRENT_TIMESTAMP()))",
        "IF": "IF REGEXP_CONTAINS(CAST(n AS STRING), 'x') THEN SET n = 0; END IF",
        "CALL": f"CALL {procedure}(n + 1, n)",
    }
    counted = [name for name, statement in statements.items() if _jobs_for(scratch, statement) >= 1]
    expect(not counted, f"It took a job in {', '.join(counted)}.")


@probe(
    "An expression with a subquery or a stored function takes one job.",
    "figures",
    "Only the counts of jobs in docs/performance.md are off, and the times that follow from them.",
    "Nothing to do.",
    is_relied_on=False,
)
def query_expressions(scratch: Scratch) -> None:
    function = identifier(scratch.new_id("function"))
    with preparing("a function"):
        scratch.run(f"CREATE FUNCTION {function}(a INT64) AS (a + 1)")
    subquery = _jobs_for(scratch, "SET n = (SELECT MAX(a) FROM UNNEST([n, 1]) AS a)")
    stored = _jobs_for(scratch, f"SET n = {function}(n)")
    expect((subquery, stored) == (1, 1), f"A subquery took {subquery:g} jobs, and a stored function {stored:g}.")
