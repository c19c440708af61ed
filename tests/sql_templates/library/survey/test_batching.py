"""How the survey cuts dates into batches."""

from tests.support.flows import Flow

GB = 10**9
ROW_BYTES = 16


def batches(flow, **options):
    """The first and last day of each batch."""
    return [(each["start_date"].day, each["end_date"].day) for each in flow.run(dry_run=True, **options)["batches"]]


def test_a_batch_ends_at_fifty_gigabytes_unless_its_window_is_large(bq, engine, monkeypatch):
    flow = Flow(bq, sharded=False).put({number: [1] for number in range(1, 8)})
    monkeypatch.setattr(engine.meter, "scale", {flow.source: 20 * GB / ROW_BYTES})
    assert batches(flow) == [(1, 3), (4, 5), (6, 7)]
    assert batches(flow, lookback_days=1) == [(1, 7)]


def test_a_long_transform_is_called_fewer_times_in_one_statement(bq):
    flow = Flow(bq, sharded=False).put({number: [1] for number in range(1, 8)})
    flow.define(f"SELECT day, n FROM source WHERE '{'x' * 30_000}' != ''").run()
    plan = flow.put({1: [2], 3: [2], 5: [2], 7: [2]}).run(dry_run=True)
    assert [batch["batch"] for batch in plan["batches"]] == [1, 1, 2, 2]
