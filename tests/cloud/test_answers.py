"""Answers that BigQuery may give in more than one way."""

import pytest

from bqtools.cloud.client import Connection
from bqtools.cloud.jobs import execute
from bqtools.deploy.live import LiveDataset
from tests.support.proxy import refusal, reply
from tests.support.workspace import PROJECT


def ignore_the_mask(call):
    return call.forward(call.request.path)


def refuse_the_mask(call):
    return refusal(400, "invalid")(call) if "readMask" in call.request.args else call.forward()


@pytest.mark.parametrize(("answer", "requests"), [(None, 1), (ignore_the_mask, 3), (refuse_the_mask, 4)])
def test_routines_are_read_whole_whether_or_not_a_listing_has_their_bodies(space, proxy, answer, requests):
    space.query("""
        CREATE FUNCTION `~.twice`(n INT64) RETURNS INT64 AS (2 * n) OPTIONS (description = 'Doubles.');
        CREATE PROCEDURE `~.nothing`() BEGIN SELECT 0; END
    """)
    assert [each.body for each in space.client.list_routines(space.dataset)] == [None, None]
    if answer:
        proxy.on("/routines$", answer, times=None)
    live = LiveDataset.read(Connection(PROJECT).bigquery("eu"), space.dataset)
    twice = live.routines["twice"]
    assert (twice.arguments, twice.returns, twice.description) == ("n INT64", "INT64", "Doubles.")
    assert "2 * n" in twice.body
    assert (live.procedures, live.written_at.keys()) == ({"nothing"}, {"twice", "nothing"})
    assert len(proxy.seen("/routines")) == requests


def test_a_routine_that_is_dropped_after_the_listing_is_left_out(space, proxy):
    space.query("CREATE FUNCTION `~.stays`() AS (1); CREATE FUNCTION `~.goes`() AS (2)")
    proxy.on("/routines$", ignore_the_mask)
    proxy.on("/routines/goes", refusal(404, "notFound"))
    assert list(LiveDataset.read(Connection(PROJECT).bigquery("eu"), space.dataset).routines) == ["stays"]


def test_a_cache_that_watches_only_tables_gives_no_stale_answer(space, proxy):
    kept = {}

    def cache(call):
        sql = call.query["query"]
        if sql not in kept or call.query.get("useQueryCache") is False:
            kept[sql] = call.forward().get_json()
        return reply(kept[sql])

    def answers():
        function, tables = f"SELECT `{space.dataset}.f`() AS n", f"SELECT COUNT(*) FROM `{space.dataset}.__TABLES__`"
        asked = [next(client.query_and_wait(sql))[0] for sql in (function, tables)]
        return [*asked, execute(client, f"{function} -- As a job.", print).rows[0]["n"]]

    proxy.on("POST", cache, times=None)
    client = Connection(PROJECT).bigquery("eu")
    space.query("CREATE FUNCTION `~.f`() AS (10)")
    assert answers() == [10, 0, 10]
    space.query("CREATE OR REPLACE FUNCTION `~.f`() AS (11); CREATE TABLE `~.t` (n INT64)")
    assert answers() == [11, 1, 11]

    # A plain read of a table stays free the second time.
    assert len({client.query_and_wait(f"SELECT n FROM `{space.dataset}.t`").job_id for _ in range(2)}) == 1
