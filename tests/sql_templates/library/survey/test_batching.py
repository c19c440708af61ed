"""How the survey cuts dates into batches. No test can store terabytes, so it is handed sizes of its own."""

from datetime import date

from bqtools.library.templates import environment
from bqtools.sql import literal
from tests.support.flows import Flow, day

GB = 10**9
TYPES = environment().get_template("library/types.sql").module


def batches(flow, sizes, **options):
    """The days of each batch, if each day's partition had this many bytes."""
    bq = flow.bq
    packed = ";".join(
        f"0 {(day(number) - date(1970, 1, 1)).days} 1 4 {number} 1 0 {size:x} 1 - 0" for number, size in sizes.items()
    )
    [row] = bq.query(f"""
        DECLARE v_flow {TYPES.flow};
        DECLARE v_destination {TYPES.destination};
        DECLARE v_seen {TYPES.observation};
        DECLARE v_plan {TYPES.plan};
        CALL {bq.routine("open_flow")}(
          '{flow.source}', '{flow.transform}', '{flow.destination}', {literal(options)}, NULL, v_flow, v_destination
        );
        CALL {bq.routine("observe_sources")}(v_flow, v_seen);
        CALL {bq.routine("survey_dates")}(
          v_flow,
          v_destination,
          STRUCT('{packed}' AS inputs, v_seen.sources, v_seen.problem, v_seen.comparisons, v_seen.built_with),
          NULL,
          v_plan
        );
        SELECT v_plan.batches""")
    return [[one.day for one in batch["dates"]] for batch in row["batches"]]


def test_a_batch_ends_at_fifty_gigabytes_unless_its_window_is_large(bq):
    flow = Flow(bq, sharded=False).define()
    sizes = dict.fromkeys(range(1, 8), 20 * GB)
    assert batches(flow, sizes) == [[1, 2, 3], [4, 5], [6, 7]]
    assert batches(flow, sizes, lookback_days=1) == [[1, 2, 3, 4, 5, 6, 7]]


def test_a_long_transform_is_called_fewer_times_in_one_statement(bq):
    flow = Flow(bq, sharded=False).put({number: [1] for number in range(1, 8)})
    flow.define(f"SELECT day, n FROM source WHERE '{'x' * 30_000}' != ''").run()
    plan = flow.put({1: [2], 3: [2], 5: [2], 7: [2]}).run(dry_run=True)
    assert [batch["batch"] for batch in plan["batches"]] == [1, 1, 2, 2]
