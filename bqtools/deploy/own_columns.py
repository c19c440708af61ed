"""The columns of a transform that reads its own destination, before the table has them.

A first dry run leaves the destination out. Its columns then stand in for the table, until they no longer change.
"""

import re
from collections import ChainMap
from datetime import date

from google.api_core.exceptions import BadRequest, NotFound
from sqlglot.errors import SqlglotError

from bqtools.cloud.dry_runs import fault_in
from bqtools.cloud.schemas import row_of_nulls
from bqtools.deploy.probe import Probe, StandIns
from bqtools.deploy.table_rules import Columns, Difference
from bqtools.deploy.without_table import OnlyThatTableError, without_table
from bqtools.errors import BqtoolsError
from bqtools.sql import ResourceId

_UNKNOWN_NAME = re.compile(r"Unrecognized name: `?(\w+)")
# A type passes from one column to the next in each round.
_MOST_ROUNDS = 10


class UnknownColumnsError(BqtoolsError):
    """Says why they cannot be worked out."""


def own_columns(
    probe: Probe, sql: str, table: ResourceId, day: date, altered: StandIns | None = None, live: Columns = ()
) -> Columns:
    """What the table must have for the SQL to read and fill it: its `live` columns, and then the new ones."""
    columns = _extended(live, _first_guess(probe, sql, table, day, altered or {}))
    for _ in range(_MOST_ROUNDS):
        stand_ins = ChainMap({str(table): row_of_nulls(columns)}, altered or {})  # type: ignore[arg-type]
        before, columns = columns, _extended(live, _columns_of(probe, sql, day, stand_ins))
        if not (difference := Difference.between(before, columns)):
            return columns
    changing = [*difference.retyped, *difference.added, *difference.dropped]
    raise UnknownColumnsError(f"{', '.join(changing)} would change from each day to the next")


def _first_guess(probe: Probe, sql: str, table: ResourceId, day: date, altered: StandIns) -> Columns:
    """Only BigQuery can tell which of the names without a table are the destination's."""
    names: set[str] = set()
    while True:
        try:
            return _columns_of(probe, without_table(sql, table, names), day, altered)
        except SqlglotError as error:
            raise UnknownColumnsError("its SQL was not understood") from error
        except OnlyThatTableError as error:
            raise UnknownColumnsError("it takes its rows from no other table") from error
        except UnknownColumnsError as error:
            unknown = _UNKNOWN_NAME.search(str(error))
            if unknown is None or unknown[1].lower() in names:
                raise
            names.add(unknown[1].lower())


def _columns_of(probe: Probe, sql: str, day: date, stand_ins: StandIns) -> Columns:
    if (query := probe.query(sql, day, day, stand_ins)) is None:
        raise UnknownColumnsError(f"it reads {', '.join(probe.missing_tables(sql))}, whose columns are not known")
    try:
        return probe.run(query).schema or []
    except (BadRequest, NotFound) as error:
        raise UnknownColumnsError(fault_in(query, error)) from error


def _extended(live: Columns, given: Columns) -> Columns:
    known = {column.name.lower() for column in live}
    return [*live, *(column for column in given if column.name.lower() not in known)]
