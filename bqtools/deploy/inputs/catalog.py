"""What the names in a transform stand for. Each costs one free request, however many flows use it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from google.api_core.exceptions import BadRequest, Forbidden, NotFound

from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.schemas import type_of
from bqtools.deploy.live_objects import LiveObjects
from bqtools.deploy.live_objects import Once as Once
from bqtools.library.routines import CONTENT_NAME
from bqtools.sql import ResourceId, identifier
from bqtools.sql.scan import code_hash

INGESTION_TIME = "_partitiontime"


@dataclass(frozen=True)
class Table:
    id: ResourceId
    kind: Literal["table", "shards", "view", "materialized", "external", "missing", "hidden"]
    columns: Mapping[str, str | None] = field(default_factory=dict)
    """Each column's type, if that is known, by its name as written."""
    is_complete: bool = False
    """It has no other columns than those."""
    is_dated: bool = False
    date_column: str | None = None
    """In lower case. None for shards, and for a table that is yet to be made if its SQL does not tell."""
    sql: str = ""
    """A view's query."""
    modified: datetime | None = None


@dataclass(frozen=True)
class Function:
    id: ResourceId
    arguments: tuple[str, ...] = ()
    sql: str = ""
    """Its body; empty if that is not SQL."""
    description: str = ""
    modified: datetime | None = None
    is_hidden: bool = False
    code_hash: str = ""
    """Of a live routine's body, in any language."""


def resource_named(name: str, project: str) -> ResourceId | None:
    """A name of two or three parts, in SQL that belongs to `project`."""
    for text in (name, f"{project}.{name}"):
        with suppress(ValueError):
            return ResourceId.parse(text)
    return None


def unpinned(sql: str) -> str:
    """The SQL with the plain names of the library's functions."""
    return CONTENT_NAME.sub(lambda name: name[0][1:].rpartition("_")[0], sql)


class Catalog:
    def __init__(self, live: LiveObjects, library: str) -> None:
        self.live, self.library, self._once = live, library, Once()

    def is_library_function(self, function: ResourceId) -> bool:
        """One with a content name, which reads no table and never changes."""
        return function.dataset_id == self.library and bool(CONTENT_NAME.fullmatch(function.name))

    def table(self, table: ResourceId) -> Table:
        return self._once(("table", table), lambda: self._table(table))

    def function(self, function: ResourceId) -> Function | None:
        return self._once(("function", function), lambda: self._function(function))

    def tables_under(self, dataset_id: str, prefix: str) -> list[ResourceId]:
        project, _, dataset = dataset_id.rpartition(".")
        try:
            names = self.live.names_in(dataset_id)
        except Forbidden:
            return []
        return [ResourceId(project, dataset, name) for name in names if name.startswith(prefix)]

    def can_watch(self, table: ResourceId) -> bool:
        """Whether we may read its dataset's versions. Seeing a table's schema takes less than that."""
        return self._once(("versions", table.dataset_id), lambda: self._can_watch(table.dataset_id))

    def _table(self, id_: ResourceId) -> Table:
        try:
            table = self.live.table(id_)
        except Forbidden:
            return Table(id_, "hidden")
        except BadRequest:
            table = None
        if table is None:
            return Table(id_, "missing")
        columns = {column.name: type_of(column) for column in table.schema}
        if sql := table.view_query or table.mview_query:
            return Table(
                id_, "view" if table.view_query else "materialized", columns, True, False, None, sql, table.modified
            )
        if table.table_type == "EXTERNAL":
            return Table(id_, "external", columns, True)
        layout = table.time_partitioning
        date_column = (layout.field or INGESTION_TIME).lower() if layout else None
        return Table(id_, "table", columns, True, bool(layout), date_column)

    def _function(self, id_: ResourceId) -> Function | None:
        if not re.fullmatch(r"\w+", id_.name):
            return None
        try:
            routine = self.live.get_routine(id_)
        except Forbidden:
            return Function(id_, is_hidden=True)
        except (NotFound, BadRequest):
            return None
        sql = routine.body or "" if routine.language in (None, "SQL") else ""
        arguments = tuple((argument.name or "").lower() for argument in routine.arguments)
        hashed = code_hash(routine.body or "", is_sql=bool(sql))
        return Function(id_, arguments, sql, routine.description or "", routine.modified, code_hash=hashed)

    def _can_watch(self, dataset_id: str) -> bool:
        try:
            dry_run(self.live.client, f"SELECT table_id FROM {identifier(f'{dataset_id}.__TABLES__')}")
        except Forbidden:
            return False
        except (NotFound, BadRequest):
            pass  # The check of the transform reports what is missing.
        return True
