"""What happens to a table outside a run: an erasure reaches its outputs, and an expiry does not."""

import json

import pytest

OUTPUTS = [{"url": "out/"}, {"url": "gs://lake/{}", "method": "export"}]


def deploy(space, **table_options):
    outputs = [{**output, "url": output["url"].format(space.name)} for output in OUTPUTS]
    space.deploy(orders={"outputs": outputs, "destination_table_options": table_options})


def numbers(files):
    return sorted(int(json.loads(line)["n"]) for file in files for line in file.read_text().splitlines())


def delivered(space):
    return numbers(space.folder.glob("out/*/*"))


def exported(space):
    folders = space.query("SELECT location FROM `~.bqtools_deliveries_orders` WHERE STARTS_WITH(location, 'gs:')")
    return numbers(file for (folder,) in folders for file in space.engine.storage_path(folder).iterdir())


def run_and_deliver(space, arguments=""):
    space.cli(f"run {arguments}")
    space.cli("deliver")


@pytest.mark.slow
def test_rows_deleted_by_hand_from_a_held_date_leave_the_outputs(space):
    space.shard(1, 1, 42)
    space.shard(2, 2)
    deploy(space)
    run_and_deliver(space)

    space.query("DROP TABLE `~.raw_20260101`; DELETE FROM `~.orders` WHERE n = 42")
    run_and_deliver(space)
    assert delivered(space) == exported(space) == [1, 2]


@pytest.mark.slow
def test_an_expired_date_is_never_sent_as_empty(space):
    for day in (1, 2, 3):
        space.shard(day, day)
    deploy(space, partition_expiration_days=20)
    run_and_deliver(space)

    space.at("22 12:00")
    deploy(space, partition_expiration_days=20, clustering_column_list=["n"])
    run_and_deliver(space, "--mode full")
    assert space.rows() == [(2, 2), (3, 3)]
    assert delivered(space) == exported(space) == [1, 2, 3]

    # No run has seen the second date expire.
    space.at("23 12:00")
    space.cli("deliver --all")
    assert delivered(space) == [1, 2, 3]
    assert "up to date" in space.cli("deliver").stdout


@pytest.mark.slow
def test_an_export_that_is_due_does_not_empty_a_date_that_has_expired_meanwhile(space):
    space.shard(1, 1)
    space.shard(2, 2)
    deploy(space, partition_expiration_days=20)
    space.cli("run")
    space.shard(1, 1, 7)
    space.query(space.project.flow("orders").call())

    space.at("22 12:00")
    space.cli("run")
    assert exported(space) == [1, 2]
