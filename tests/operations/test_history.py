"""`bqtools history`, over logs that real runs wrote."""

import re

import pytest

from bqtools.cli import history as history_command
from bqtools.deploy.schedule_script import chains

SQL = {
    "from_table": "SELECT day, n FROM {{ source }} WHERE {{ bqtools.in_range('day') }}",
    "positive": "SELECT day, n FROM {{ destination }} WHERE {{ bqtools.in_range('day') }} AND n < 0",
}
# The log as bqtools 0.1 made it, with a run every hour of the day before the tests' own.
OLD_LOG = """
CREATE TABLE `~.bqtools_runs` CLUSTER BY destination_id AS
SELECT
  1 AS format_version, GENERATE_UUID() AS run_id, 'job' AS job_id, moment AS started_at, moment AS finished_at,
  '' AS source_id, '' AS transform_id, FORMAT('~.f%d', n) AS destination_id, '' AS revision,
  'incremental' AS execution_mode, IF(hour = 23, 'failed', 'idle') AS status,
  ARRAY<STRUCT<date DATE, reason STRING>>[] AS reasons, 0 AS held_date_count, 0 AS rows_written,
  n * 1024 * 1024 * 1024 AS bytes_billed, ARRAY<STRING>[] AS warnings,
  IF(hour = 23, 'A row: \\x1b[2J [red]', NULL) AS error
FROM UNNEST(GENERATE_ARRAY(1, 25)) AS n, UNNEST(GENERATE_ARRAY(0, 23)) AS hour,
  UNNEST([TIMESTAMP_ADD(TIMESTAMP '2026-01-09', INTERVAL hour HOUR)]) AS moment
"""


@pytest.mark.slow
@pytest.mark.billed
def test_runs_with_their_dates_errors_and_jobs_and_each_flows_own_share_of_a_script(space):
    for day in (1, 2, 4):
        space.shard(day, day)
    orders = {"schedule": "every 1 hours", "assertions": ["positive.sql"]}
    space.deploy(SQL, orders=orders, totals={"source": "~.orders", "transform": "from_table.sql"}, unused={})
    [chain] = chains(space.project.flows)
    job = space.client.query(chain.script(), location="EU")
    job.result()
    for hour in (9, 10, 11):
        space.at(f"10 {hour:02}:00")
        space.cli("run orders")
    space.at("10 12:00")
    for day, number in ((1, 10), (4, 40), (5, -5)):
        space.shard(day, number)
    [failed] = space.json("run orders", exit_code=1)

    orders, totals, unused = space.json("history")
    assert [(run["status"], run["count"]) for run in orders["runs"]] == [("failed", 1), ("idle", 3), ("ok", 1)]
    assert (orders["run_count"], orders["failure_count"], unused["runs"]) == (5, 1, [])
    shares = [flow["runs"][-1] for flow in (orders, totals)]
    assert {run["job_id"] for run in shares} == {job.job_id}
    assert min(run["bytes_billed"] for run in shares) > 0
    assert sum(run["bytes_billed"] for run in shares) == job.total_bytes_billed

    text = space.cli("history").stdout
    assert re.search(r"\n  2026-01-10 12:00  failed   2 dates, 2 rows, .* billed", text)
    assert "\n    changed: 2026-01-01, 2026-01-04\n    error: The assertion " in text
    assert f"&j=bq:EU:{failed['job_id']}&" in text
    assert "\n  2026-01-10 11:00  idle     3 runs since 2026-01-10 09:00; billed" in text
    assert "\n    new: 2026-01-01 to 2026-01-04\n" in text
    assert "No runs in the last 30 days: unused.\n" in text

    space.at("11 11:30")
    assert [flow["run_count"] for flow in space.json("history --days 1")] == [1, 0, 0]


def test_many_flows_in_a_log_of_the_first_format_take_one_query(space, sent, monkeypatch):
    space.query(OLD_LOG)
    space.write(**{f"f{n}": {} for n in range(1, 26)})
    sent.clear()

    text = space.cli("history").stdout

    assert [request.method for request in sent].count("POST") == 1
    assert "f1: 24 runs, 1 failed\n" in text
    assert "    error: A row: \\x1b[2J [red]\n" in text
    assert "  and 23 earlier runs, which --limit shows\n" in text
    title, *bars = text.rpartition("\n\n")[2].splitlines()
    assert title == "Billed in the last 30 days: 7.6 TiB ($47.61)"
    assert bars[0] == "  f25            600.0 GiB  $3.66  " + "#" * 40
    assert bars[15] == "  f10            240.0 GiB  $1.46  " + "#" * 16
    assert bars[19:] == ["  6 other flows  504.0 GiB  $3.08  " + "#" * 34]

    assert [run["count"] for run in space.json("history f1")[0]["runs"]] == [1, 23]
    monkeypatch.setattr(history_command, "draws_lines", lambda: True)
    assert space.cli("history f1 f16 --limit 0").stdout.endswith("  f1    24.0 GiB  $0.15  ██▌\n")


def test_status_reads_a_log_of_the_first_format_too(space):
    space.query(OLD_LOG)
    space.write(f1={})

    [status] = space.json("status")

    assert (status["last_run"]["status"], status["last_success"]["status"]) == ("failed", "idle")
    assert "The last run failed: A row: \\x1b[2J [red]\n" in space.cli("status").stdout
