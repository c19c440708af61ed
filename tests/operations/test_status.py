import re

import pytest

from tests.support.workspace import SELECT

POSITIVE = {"positive": "SELECT day, n FROM {{ destination }} WHERE {{ bqtools.in_range('day') }} AND n < 0"}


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
