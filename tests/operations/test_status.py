import re

import pytest

from tests.support.workspace import SELECT

POSITIVE = {"positive": "SELECT day, n FROM {{ destination }} WHERE {{ bqtools.in_range('day') }} AND n < 0"}
FROM_TABLE = {"from_table": "SELECT day, n FROM {{ source }} WHERE {{ bqtools.in_range('day') }}"}


@pytest.mark.slow
def test_the_calendar_tells_every_state_apart_without_colour(space):
    for day in (1, 2, 3):
        space.shard(day, day)
    flow = {"assertions": ["positive.sql"], "execution_options": {"on_transform_change": "keep"}}
    space.deploy(POSITIVE, orders=flow)
    space.cli("run")

    space.at("10 09:00")
    space.deploy(POSITIVE | {"copy": SELECT + " AND n != 0"}, orders=flow)
    space.shard(5, 5)
    space.shard(6, -6)
    space.cli("run", exit_code=1)
    space.query("DROP TABLE `~.raw_20260101`")
    space.shard(7, 7)

    space.at("10 09:30")
    text = space.cli("status").stdout
    assert text.startswith("orders: failing\n")
    assert "\n  2026-01     hoo.#!+\n" in text
    assert "o 2 built before an edit or a changed lookup" in text
    assert "  pending     2026-01-07 (new)\n" in text
    assert re.search(r"09:00 UTC \((29|30) minutes ago\): failed, 2 dates, 1 row", text)
    assert text.count("returned 1 row for 2026-01-06") == 1
    assert "  held        2026-01-01\n" in text

    space.shard(6, 6)
    space.cli("run")
    [status] = space.json("status --check")
    assert (status["health"], status["pending"], status["newest_date"]) == ("ok", {}, "2026-01-07")
    failure = status["last_failure"]
    assert (failure["error_codes"], '"n":-6' in failure["error"]) == (["assertion"], False)
    assert f"&j=bq:EU:{failure['job_id']}&" in status["failed_job_url"]
    assert f"  failed job  {status['failed_job_url']}\n" in text
    assert '"n":-6' in space.client.get_job(failure["job_id"], location="EU").error_result["message"]
    assert status["calendar"]["2026-01-06"] == "current"


@pytest.mark.slow
def test_stale_means_an_overdue_schedule_an_old_source_or_dates_that_nothing_will_build(space):
    def staleness(arguments=""):
        [status] = space.json(f"status {arguments}")
        assert status["health"] == ("stale" if status["staleness"] else "ok")
        return " ".join(status["staleness"])

    space.shard(1, 1)
    options = {"execution_options": {"max_source_age_hours": 3}}
    space.deploy(orders={"schedule": "every 1 hours", **options})
    assert "no run has succeeded yet" in space.cli("status --check", exit_code=1).stdout
    space.cli("run")

    space.at("10 08:30")
    space.shard(2, 2)
    assert staleness() == ""
    space.write(orders=options)
    assert staleness() == "1 date pending, and no schedule will build them."
    assert staleness("--max-age-hours 1") == ""

    space.write(orders={"schedule": "every 1 hours", **options})
    space.at("10 12:00")
    late = staleness()
    assert "No run has succeeded for over 2 hours" in late
    assert "max_source_age_hours is 3" in late


@pytest.mark.slow
def test_a_table_with_no_state_and_a_flow_that_is_not_deployed(space):
    for day in (1, 2, 3):
        space.shard(day, day)
    capped = {"execution_options": {"max_dates_per_run": 1}}
    space.deploy(orders=capped)
    space.at("10 09:00")
    space.query("INSERT INTO `~.orders` (day, n) VALUES ('2026-01-01', 1)")
    space.write(orders=capped, undeployed={})

    orders, undeployed = space.json("status")
    assert orders["failures"] == []
    assert list(orders["calendar"].values()) == ["adopted", "pending", "pending"]
    assert orders["last_run"] is None
    assert undeployed["health"] == "failing"
    assert "run `bqtools deploy`" in undeployed["failures"][0]


@pytest.mark.slow
def test_a_fixed_range_over_a_plain_table_is_healthy_until_the_table_changes(space):
    space.query("CREATE TABLE `~.plain` AS SELECT 1 AS n")
    fixed = {"execution_mode": "date_range", "start_date": "2000-01-01", "end_date": "2000-01-01"}
    flow = {"source": "~.plain", "execution_options": fixed}
    space.deploy({"copy": "SELECT start_date AS day, n FROM {{ source }}"}, orders=flow)
    assert space.json("status --check", exit_code=1)[0]["pending"] == {"2000-01-01": "new"}
    space.cli("run")
    assert space.json("status --check")[0]["calendar"] == {"2000-01-01": "current"}
    space.at("10 09:00")
    space.query("INSERT `~.plain` VALUES (2)")
    [status] = space.json("status --check", exit_code=1)
    assert (status["health"], status["pending"]) == ("stale", {"2000-01-01": "changed"})


@pytest.mark.slow
def test_a_warning_stands_through_idle_runs_until_its_date_is_built_again(space):
    def warned():
        [status] = space.json("status --check")
        return [each["ranges"] for each in status["findings"] if each["level"] == "warning"]

    space.shard(1, -1)
    space.shard(2, 2)
    checks = [{"sql": "positive.sql", "on_failure": "warn"}]
    space.deploy(POSITIVE, orders={"assertions": checks, "execution_options": {"caveats": ["Its window is unproved."]}})
    space.cli("run")
    space.at("10 09:00")
    space.shard(3, -3)
    space.cli("run")
    assert space.json("run")[0]["status"] == "idle"

    assert warned() == [[["2026-01-03", "2026-01-03"]], [["2026-01-01", "2026-01-01"]]]
    text = space.cli("status").stdout
    assert text.startswith("orders: ok, with 2 warnings\n")
    assert "orders_assert_positive returned 1 row for 2026-01-01.\n" in text
    assert "  note        Its window is unproved.\n" in text

    space.at("10 10:00")
    space.shard(1, 1)
    space.cli("run")
    assert warned() == [[["2026-01-03", "2026-01-03"]]]


@pytest.mark.slow
def test_outputs_that_lack_dates_are_listed_without_their_secrets_and_in_time_fail_the_check(space, receiver):
    def lacking(arguments="", exit_code=0):
        [status] = space.json(f"status orders --check {arguments}", exit_code=exit_code)
        return {each["output"][:4]: (each["dates"], each["is_overdue"]) for each in status["undelivered"]}

    space.shard(1, 1)
    api = {"url": f"{receiver.url}/hook-secret", "headers": {"Authorization": "${NOT_SET_ANYWHERE}"}}
    flows = {"totals": {"source": "~.orders", "transform": "from_table.sql"}}
    export = {"url": f"gs://{space.name}/orders", "method": "export"}
    space.deploy(FROM_TABLE, orders={"outputs": [api, export]}, **flows)
    space.cli("run")
    assert lacking() == {"http": (["2026-01-01"], False)}

    space.shard(2, 2)
    space.query(space.project.flow("orders").call())  # The script stops before its export.
    space.cli("run totals")
    space.at("10 10:00")
    assert lacking(exit_code=1) == {"http": (["2026-01-01", "2026-01-02"], False), "gs:/": (["2026-01-02"], True)}
    assert space.json("status totals --check")[0]["health"] == "ok"

    space.cli("run orders")
    space.at("11 10:00")
    assert lacking(exit_code=1) == {"http": (["2026-01-01", "2026-01-02"], True)}
    assert lacking("--max-age-hours 48") == {"http": (["2026-01-01", "2026-01-02"], False)}
    text = space.cli("status orders").stdout
    assert "lacks 2026-01-01 to 2026-01-02, waiting since 2026-01-10 08:00 UTC" in text
    assert "to send: bqtools deliver orders\n" in text
    assert "hook-secret" not in text
    assert receiver.requests == []


@pytest.mark.slow
def test_trouble_upstream_fails_the_check_through_other_flows_and_a_view_outside_the_project(space):
    def upstream_of_report(exit_code=1):
        [status] = space.json("status report --check", exit_code=exit_code)
        assert (status["failures"], status["staleness"]) == ([], [])
        return status["upstream"]

    space.shard(1, 1)
    space.shard(1, 1, prefix="other_")
    sql = POSITIVE | FROM_TABLE | {"viewed": f"{SELECT} AND n IN (SELECT n FROM `~.totals_view`)"}
    flows = {
        "orders": {"assertions": ["positive.sql"]},
        "totals": {"source": "~.orders", "transform": "from_table.sql"},
    }
    space.deploy(sql, **flows)
    space.query("CREATE VIEW `~.totals_view` AS SELECT n FROM `~.totals`")
    space.deploy(sql, **flows, report={"source": "~.other_", "transform": "viewed.sql"})
    space.cli("run")

    space.at("10 09:00")
    space.shard(2, -2)
    assert upstream_of_report() == {"orders": "stale"}
    space.cli("run orders", exit_code=1)
    assert space.cli("status report").stdout.startswith("report: stale\n  upstream    orders is failing.\n")

    space.at("10 10:00")
    space.shard(2, 2)
    space.cli("run")
    assert upstream_of_report(exit_code=0) == {}
    space.at("10 11:00")
    space.query("INSERT `~.totals` (day, n) VALUES ('2026-01-01', 1)")
    assert space.json("status report --check", exit_code=1)[0]["upstream"] == {"totals": "in_doubt"}
