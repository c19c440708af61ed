"""Deploying a user's SQL while another table sets the schema of its wildcard."""

import pytest

from bqtools import BqtoolsError
from tests.support.workspace import SELECT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("kind", ["TABLE", "VIEW"])
def test_a_source_is_deployed_and_built_beside_a_sibling(space, kind):
    space.shard(1, 5)
    space.shard(2, 6)
    space.query(f"CREATE {kind} `~.raw_errors_20260102` AS SELECT 'timeout' AS reason")
    space.deploy(orders={})
    space.cli("run")
    assert space.rows() == [(1, 5), (2, 6)]
    assert space.project.plan().changes == []


def test_sql_that_may_want_the_sibling_keeps_its_wildcard(space):
    space.shard(1, 5)
    space.shard(1, 7, prefix="raw_outlet_")
    both = """SELECT PARSE_DATE('%Y%m%d', RIGHT(_TABLE_SUFFIX, 8)) AS day, n FROM {{ source }}
        WHERE PARSE_DATE('%Y%m%d', RIGHT(_TABLE_SUFFIX, 8)) BETWEEN start_date AND end_date"""
    space.deploy({"copy": both}, orders={})
    space.cli("run")
    assert space.rows() == [(1, 5), (1, 7)]


def test_sql_that_a_restored_shard_breaks_is_refused_with_the_shard_to_create_again(space):
    space.query("CREATE TABLE `~.raw_20260105` AS SELECT 1 AS n, 'web' AS channel")
    space.shard(1, 5)
    with pytest.raises(BqtoolsError, match=r"raw_20260101, which was created last.*create \S+raw_20260105 again"):
        space.deploy({"copy": SELECT.replace(", n ", ", n, channel ")}, orders={})


def test_verify_finds_a_date_that_was_built_blank_while_the_restored_shard_is_still_the_newest(space):
    space.query("CREATE TABLE `~.raw_20260105` AS SELECT 1 AS n, 'web' AS channel")
    space.deploy({"copy": SELECT.replace(", n ", ", * ")}, orders={})
    space.shard(4, 5)
    space.cli("run")
    space.cli("verify")
    space.query("UPDATE `~.orders` SET channel = NULL WHERE TRUE")
    assert "2026-01-05" in space.cli("verify", exit_code=1).output
