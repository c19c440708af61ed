"""The library, the tables and the transforms that several probes use."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from bqtools.deploy.library import plan_library
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_library import LiveLibrary
from bqtools.library.calls import linked
from bqtools.library.templates import environment, render_template
from bqtools.operations.probes.jobs import Done
from bqtools.operations.probes.probe import preparing
from bqtools.operations.probes.scratch import Scratch
from bqtools.sql import ResourceId, identifier, literal
from bqtools.transform import table_function

DAYS = tuple(date(2026, 1, day) for day in range(1, 6))
MIDDLE = DAYS[2]
ROWS = 100
"""Of each day."""
COLUMN_BYTES = 8 * ROWS
"""Of one column on one day."""
NUMBERS = f"UNNEST(GENERATE_ARRAY(1, {ROWS})) AS n"


@dataclass(frozen=True)
class Source:
    id: str
    transform: str
    """A table function that returns the columns `day` and `a`."""


@dataclass(frozen=True)
class Replacement:
    table: str
    script: Done


def deploy_library(scratch: Scratch) -> str:
    """By the steps of `bqtools deploy`."""
    live = LiveLibrary(LiveDataset.read(scratch.client, scratch.dataset))
    plan_library(scratch.client, live, scratch.client.location).apply(lambda _: scratch.jobs.raise_if_stopped())
    return scratch.dataset


def library(scratch: Scratch) -> str:
    with preparing("the library"):
        return scratch.shared(deploy_library)


def call(scratch: Scratch, procedure: str, *arguments: object) -> str:
    """A CALL of one of the library's procedures."""
    routines = library(scratch)
    return linked(f"CALL `{routines}.{procedure}`({', '.join(map(literal, arguments))})", routines)


def script(scratch: Scratch, name: str, **variables: object) -> str:
    """A file in scripts/probes, which may call any routine of the library."""
    routines = library(scratch)
    return linked(render_template(f"scripts/probes/{name}.sql", library=routines, **variables), routines)


def new_table(scratch: Scratch, days: tuple[date, ...] = (), layout: str = "") -> str:
    """A table that is partitioned by `day`, with ROWS values of `a` on each of these days."""
    table = scratch.new_id("days")
    with preparing("a table"):
        scratch.run(
            f"CREATE TABLE {identifier(table)} PARTITION BY day {layout} "
            f"AS SELECT day, n AS a FROM UNNEST(ARRAY<DATE>{literal(list(days))}) AS day CROSS JOIN {NUMBERS}"
        )
    return table


def add_shard(scratch: Scratch, prefix: str, day: date) -> None:
    with preparing("a shard"):
        scratch.run(f"CREATE TABLE {identifier(f'{prefix}{day:%Y%m%d}')} AS SELECT n AS a, -n AS b FROM {NUMBERS}")


def new_function(scratch: Scratch, sql: str) -> str:
    """A table function of `start_date` and `end_date`."""
    function = scratch.new_id("transform")
    with preparing("a table function"):
        scratch.run(table_function(ResourceId.parse(function), sql, "").ddl)
    return function


def new_shards(scratch: Scratch, days: tuple[date, ...] = DAYS) -> Source:
    """The transform has the filter that a project's SQL gets from `bqtools.shard_filter()`."""
    prefix, macros = scratch.new_id("raw_"), _date_macros()
    for day in days:
        add_shard(scratch, prefix, day)
    sql = f"SELECT {macros.shard_date()} AS day, a FROM {identifier(prefix + '*')} WHERE {macros.shard_filter()}"
    return Source(prefix, new_function(scratch, sql))


def new_partitions(scratch: Scratch) -> Source:
    table = new_table(scratch, DAYS)
    sql = f"SELECT day, a FROM {identifier(table)} WHERE {_date_macros().date_filter('day')}"
    return Source(table, new_function(scratch, sql))


def shards(scratch: Scratch) -> Source:
    """Shared, so no probe may change it."""
    return scratch.shared(new_shards)


def partitions(scratch: Scratch) -> Source:
    """Shared, so no probe may change it."""
    return scratch.shared(new_partitions)


def _replace_one_day(scratch: Scratch, source: Source) -> Replacement:
    """The library writes this transaction's DELETE and INSERT as it does those of a batch."""
    table = new_table(scratch, DAYS, "CLUSTER BY a")
    procedure = "replace_date_partitions_from_date_bounded_table_function"
    return Replacement(table, scratch.run(call(scratch, procedure, table, "day", source.transform, MIDDLE, MIDDLE)))


def replace_from_shards(scratch: Scratch) -> Replacement:
    return _replace_one_day(scratch, shards(scratch))


def replace_from_partitions(scratch: Scratch) -> Replacement:
    return _replace_one_day(scratch, partitions(scratch))


def count_rows(scratch: Scratch, table: str) -> int:
    """BigQuery answers this from metadata."""
    return int(scratch.run(f"SELECT COUNT(*) FROM {identifier(table)}").value)


def _date_macros() -> Any:
    window = {"lookback_days": 0, "lookahead_days": 0, "drops_rows": False}
    return environment().get_template("macros/dates.sql").make_module(window)
