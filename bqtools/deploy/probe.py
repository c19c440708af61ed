"""Check SQL against BigQuery with a dry run, even though some of what it reads is not deployed yet."""

import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from google.cloud import bigquery

from bqtools.cloud.dry_runs import dry_run
from bqtools.deploy.inlining import Body, with_arguments
from bqtools.deploy.live_objects import LiveObjects, Reference, references
from bqtools.library.routines import CONTENT_NAME
from bqtools.sql import ResourceId, identifier, literal
from bqtools.sql.routine import Routine
from bqtools.sql.scan import code_of, tables_named

_NO_ALIAS = re.compile(
    r"\s*(?:$|[),]|(?:WHERE|JOIN|LEFT|RIGHT|FULL|INNER|CROSS|ON|USING|GROUP|QUALIFY|WINDOW|ORDER|LIMIT|UNION"
    r"|INTERSECT|EXCEPT)\b)",
    re.IGNORECASE,
)
_SCALAR_FUNCTION = "CREATE OR REPLACE FUNCTION"
# BigQuery nests views and functions no deeper.
_DEEPEST = 16

StandIns = Mapping[str, str | None]
"""By table id, a SELECT to read in its place."""


def call_of(function: object, *, is_dated: bool = True) -> str:
    return f"SELECT * FROM {identifier(function)}({'start_date, end_date' if is_dated else ''})"


def _spellings(resource: ResourceId) -> str:
    """A pattern for an id, however it is quoted."""
    return "`?" + r"`?\.`?".join(map(re.escape, (resource.project, resource.dataset, resource.name))) + r"(?![\w*-])`?"


def _as_temporary(function: Routine) -> str:
    """BigQuery refuses a description on a temporary function."""
    rest = function.ddl.removeprefix(_SCALAR_FUNCTION).rstrip(";")
    rest = rest.replace(f"OPTIONS (description = {literal(function.description)})", "")
    return f"CREATE TEMP FUNCTION{rest};\n"


@dataclass(frozen=True)
class Probe:
    """Makes dry runs in one region, as if the plan's earlier steps had been taken."""

    client: bigquery.Client
    routines: Mapping[str, Routine]
    """Those that the plan will write first, callees first. Scalar functions are declared as temporary ones."""
    tables: dict[str, str | None] = field(default_factory=dict)
    """Those that do not exist yet, each with a SELECT of the same columns if one is known."""
    edited: dict[str, Routine] = field(default_factory=dict)
    """The table functions that the plan will replace."""
    views: dict[str, str] = field(default_factory=dict)
    """The SQL of the views that the plan will create or edit."""
    shared: LiveObjects | None = None
    """What others have fetched already."""

    @cached_property
    def live(self) -> LiveObjects:
        return self.shared or LiveObjects(self.client)

    @cached_property
    def _scalar_functions(self) -> dict[str, int]:
        """Those among `routines`, each with its position."""
        routines = enumerate(self.routines.items())
        return {name: position for position, (name, each) in routines if each.ddl.startswith(_SCALAR_FUNCTION)}

    def missing_tables(self, sql: str) -> list[str]:
        return sorted(name for name in self.reads(sql) if name in self.tables)

    def reads(self, sql: str) -> set[str]:
        """The ids that the SQL names, directly or through views and functions."""
        return set(self.bodies(sql))

    def bodies(self, sql: str, project: str | None = None) -> dict[str, Body | None]:
        """The same, each with its SQL if it is a view or a function."""
        found: dict[str, Body | None] = {}
        waiting = list(references(sql, project or self.client.project))
        while waiting:
            reference = waiting.pop()
            if str(reference.id) not in found:
                body = found[str(reference.id)] = self._body(reference)
                waiting += references(body.sql, reference.id.project) if body else []
        return found

    def query(self, sql: str, start: date | None, end: date | None, altered: StandIns | None = None) -> str | None:
        """The SQL as a query that BigQuery can check now; None if that has to wait for the deploy.

        The SQL of a table or a view has no dates, and may have columns that are named like them.
        """
        stand_ins: StandIns = ChainMap(altered or {}, self.tables)  # type: ignore[arg-type]
        if any(stand_ins.get(name, "") is None for name in self.reads(sql)):
            return None
        if start and end:
            sql = with_arguments(sql, {"start_date": literal(start), "end_date": literal(end)})
        return self.script(self._expanded(sql, self.client.project, stand_ins))

    def script(self, sql: str) -> str:
        """The SQL, after temporary copies of the scalar functions that it calls and that are not deployed yet."""
        needed: set[str] = set()
        waiting = list(tables_named(sql))
        while waiting:
            if (name := waiting.pop()) in self._scalar_functions and name not in needed:
                needed.add(name)
                waiting += tables_named(self.routines[name].ddl)
        functions = [self.routines[name] for name in sorted(needed, key=self._scalar_functions.__getitem__)]
        text = "".join(map(_as_temporary, functions)) + sql
        for function in functions:
            text = re.sub(_spellings(function.id), f"bqtools_{function.id.name}", text)
        return text

    def run(self, query: str) -> bigquery.QueryJob:
        return dry_run(self.client, query)

    def _unwritten(self, name: str) -> Routine | None:
        return self.edited.get(name) or self.routines.get(name)

    def _body(self, reference: Reference) -> Body | None:
        id_ = reference.id
        if not reference.is_call:
            if str(id_) in self.views:
                return Body(self.views[str(id_)])
            view = None if str(id_) in self.tables else self.live.visible_table(id_)
            return Body(view.view_query) if view and view.view_query and not view.view_use_legacy_sql else None
        if routine := self._unwritten(str(id_)):
            return None if routine.ddl.startswith(_SCALAR_FUNCTION) else Body.of_ddl(routine)
        live = None if CONTENT_NAME.fullmatch(id_.name) else self.live.routine(id_)
        if live is None or not live.body or live.language not in (None, "SQL"):
            return None
        return Body(live.body, tuple(argument.name for argument in live.arguments))

    def _expanded(self, sql: str, project: str, stand_ins: StandIns, depth: int = 0) -> str:
        """With the stand-ins in place, and for that the views and functions that lead to one written out."""
        code, pieces, done = code_of(sql), [], 0
        for reference in references(sql, project):
            name, end = str(reference.id), reference.end
            if reference.start < done or depth > _DEEPEST:
                continue
            if name in stand_ins and not reference.is_call:
                select = stand_ins[name]
            elif (body := self._body(reference)) and self._must_write_out(reference.id, body, stand_ins):
                text, end = body.called_at(sql, end) if reference.is_call else (body.sql, end)
                select = self._expanded(text, reference.id.project, stand_ins, depth + 1)
            else:
                continue
            # A table's name is its alias unless it is given another.
            needs_alias = not reference.is_call and _NO_ALIAS.match(code, end)
            alias = f" AS {identifier(reference.id.name)}" if needs_alias else ""
            pieces += [sql[done : reference.start], f"({select}\n){alias}"]
            done = end
        return "".join([*pieces, sql[done:]])

    def _must_write_out(self, id_: ResourceId, body: Body, stand_ins: StandIns) -> bool:
        names = {str(id_), *self.bodies(body.sql, id_.project)}
        return any(name in stand_ins or name in self.views or self._unwritten(name) for name in names)
