import json
import signal
import threading
from dataclasses import replace

import pytest
from google.api_core.exceptions import GoogleAPICallError

from bqtools.cloud import jobs

TOTALS = {"totals": "SELECT day, SUM(n) AS n FROM {{ source }} WHERE {{ bqtools.in_range('day') }} GROUP BY day"}
CHAIN = {"totals": {"source": "~.orders", "transform": "totals.sql"}, "orders": {}}


@pytest.mark.billed
@pytest.mark.slow
def test_a_chain_is_priced_then_built_upstream_first_and_then_idle(space):
    space.shard(1, 1, 2)
    space.shard(2, 5)
    space.deploy(TOTALS, **CHAIN)

    planned = space.cli("run --dry-run")
    assert "orders: would build 2 dates, reading about 24 B (under $0.01)\n" in planned.stdout
    assert "\n  new: 2026-01-01 to 2026-01-02\n" in planned.stdout
    assert "further dates that totals will build" in planned.stderr
    assert space.rows() == []
    assert "bqtools_runs" not in [table.table_id for table in space.client.list_tables(space.dataset)]

    assert "bytes billed" in space.cli("run orders --max-gb-billed 0.001", exit_code=1).stderr
    orders, totals = space.json("run --label team=shop --max-gb-billed 2")
    assert (orders["status"], orders["dates"], orders["rows_written"]) == ("ok", ["2026-01-01", "2026-01-02"], 3)
    job = space.client.get_job(orders["job_id"], location="EU")
    assert orders["bytes_billed"] == job.total_bytes_billed > 0
    assert (job.labels["team"], job.maximum_bytes_billed) == ("shop", 2_000_000_000)
    assert totals["flow"] == "totals"
    assert space.rows("totals") == [(1, 3), (2, 5)]
    assert space.cli("run orders").stdout.startswith("orders: nothing to do; billed ")

    again = space.cli("run orders --start-date 20260102").stdout
    assert "built 1 date, 1 row" in again
    assert "  date_range: 2026-01-02\n" in again


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--start-date 2026-02-30", "start_date cannot be '2026-02-30'"),
        ("--start-date 2026-01-02 --end-date 2026-01-01", "is after end_date"),
        ("--mode full --end-date 2026-01-01", "end_date belongs to the mode date_range, not full"),
        ("-o batch_day=3", "batch_days"),
        ("-o flows=1", "There is no execution option `flows`"),
        ("-o batch_days=0", "batch_days cannot be 0"),
        ("order", "There is no flow `order`"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(space, arguments, message):
    space.write(orders={})
    told = []
    space.engine.observers.append(told.append)
    try:
        assert message in space.cli(f"run {arguments}", exit_code=2).stderr
    finally:
        space.engine.observers.pop()
    assert told == []


@pytest.mark.slow
def test_a_failure_reports_the_dates_that_were_built_and_the_other_flows_go_on(space):
    space.shard(1, 1)
    space.shard(2, -1)
    positive = {"positive": "SELECT day, n FROM {{ destination }} WHERE {{ bqtools.in_range('day') }} AND n < 0"}
    space.deploy(TOTALS | positive, **CHAIN | {"orders": {"assertions": ["positive.sql"]}})
    space.write(TOTALS, **CHAIN, undeployed={})

    result = space.cli("run", exit_code=1)
    assert "orders: FAILED, but built 1 date, 1 row" in result.stdout
    assert "3 flows, 2 with errors" in result.stdout
    assert '"n":-1' in result.stderr
    assert "undeployed_transform does not exist: run `bqtools deploy`" in result.stderr
    assert space.rows("totals") == [(1, 1)]
    known = space.cli("run orders --dry-run", exit_code=1).stderr
    assert "returned 1 row for 2026-01-02" in known
    assert "see a row: bqtools run orders --start-date 2026-01-02 --end-date 2026-01-02\n" in known


@pytest.fixture
def slow(space, monkeypatch):
    """Calls `slow.action` just before the second date is written."""
    space.shard(1, 1)
    space.shard(2, 2)
    space.deploy(orders={"execution_options": {"batch_days": 1}})
    inserts = []

    def observe(statement):
        if statement.kind == "dml" and "orders_transform" in statement.text:
            inserts.append(statement.job_id)
            if len(inserts) == 2:
                observe.action()

    observe.inserts = inserts
    space.engine.observers.append(observe)
    yield observe
    space.engine.observers.remove(observe)


@pytest.mark.slow
def test_a_long_run_gives_its_link_and_progress_and_ctrl_c_cancels_it(space, slow, monkeypatch):
    monkeypatch.setattr(jobs, "PROGRESS_SECONDS", 0.2)
    lines, cancelled = [], threading.Event()
    slow.action = lambda: cancelled.wait(30)

    def tell(line):
        is_first = not any(earlier.endswith("1 date done") for earlier in lines)
        lines.append(line)
        if line.endswith("1 date done") and is_first:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if "cancel" in line:
            cancelled.set()

    project = space.project
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
    with pytest.raises(KeyboardInterrupt):
        project.run(on_progress=tell)
    job = project.client().get_job(slow.inserts[0])
    with pytest.raises(GoogleAPICallError, match="cancelled"):
        job.result(job_retry=None)
    assert lines[0].endswith(f"/bigquery?project={project.id}&j=bq:{job.location}:{job.job_id}&page=queryresults")
    assert space.rows() == [(1, 1)]
    assert space.json("run")[0]["dates"] == ["2026-01-02"]


@pytest.mark.slow
def test_a_backend_error_is_reported_and_the_script_is_not_submitted_again(space, slow):
    from local_bigquery.errors import BigQueryError

    def fail():
        raise BigQueryError("backendError", "The backend hiccuped")

    slow.action = fail
    assert "The backend hiccuped" in space.cli("run", exit_code=1).stderr
    assert len(slow.inserts) == 2
    assert space.rows() == [(1, 1)]


@pytest.mark.slow
def test_a_helper_covers_its_owners_window_and_is_rebuilt_in_full_only_when_it_must_be(space):
    def dates(came_along=True, **options):
        [result] = project.run([replace(helper, came_along=came_along)], **options)
        return [day.day for day in result.dates]

    for day in (1, 2, 3, 4):
        space.shard(day, day)
    space.deploy(days={})
    space.write(days={}, owner={"execution_options": {"lookback_days": 1}})
    project = space.project
    helper = replace(project.flow("days"), parent="owner")

    assert dates(start_date="2026-01-03", end_date="2026-01-03") == [2, 3]
    assert dates(execution_mode="full") == [1, 2, 3, 4]
    assert dates(execution_mode="full", dry_run=True) == []
    assert dates(execution_mode="full", dry_run=True, came_along=False) == [1, 2, 3, 4]


@pytest.mark.slow
def test_files_land_first_and_a_broken_one_fails_the_command_but_not_the_flow(space):
    (space.folder / "in").mkdir()
    (space.folder / "in" / "2026-01-01.jsonl").write_text(json.dumps({"n": 7}))
    (space.folder / "in" / "2026-01-02.jsonl").write_text("{")
    sql = (
        "SELECT file_date AS day, CAST(JSON_VALUE(data, '$.n') AS INT64) AS n FROM {{ source }} "
        "WHERE {{ bqtools.in_range('file_date') }}"
    )
    space.deploy({"parse": sql}, orders={"source": None, "files": {"url": "in"}, "transform": "parse.sql"})

    assert "would land 2 of 2 files" in space.cli("run --dry-run").stdout
    result = space.cli("run", exit_code=1)
    assert "landed 1 of 2 files" in result.stdout
    assert "2026-01-02.jsonl" in result.stderr
    assert space.rows() == [(1, 7)]

    [status] = space.json("status --check", exit_code=1)
    assert (status["health"], status["files"]["events"]) == ("failing", 1)
    assert "2026-01-02.jsonl" in status["failures"][0]
