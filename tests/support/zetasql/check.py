"""Type-check statements with ZetaSQL. The embedded engine accepts much that BigQuery refuses."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from tests.support.zetasql.catalog import Catalog, created_routine, routine_of
from tests.support.zetasql.dialect import ABSENT_FUNCTIONS
from tests.support.zetasql.service import CACHE, RefusedError
from tests.support.zetasql.text import Text, anonymous, read


@dataclass
class Statement:
    """A statement with everything that its validity depends on."""

    text: Text
    tables: dict[tuple[str, ...], dict[str, str]]
    routines: dict[tuple[str, ...], "Statement"]
    variables: dict[str, str] = field(default_factory=dict)
    parameters: list[tuple[str | None, str]] = field(default_factory=list)
    result_type: str | None = None

    @classmethod
    def resolve(cls, sql: str, scope, **context) -> "Statement":
        """`scope` has the `schema`, `table` and `routine_ddl` of an Observation."""
        text = read(sql)
        tables = {path: columns for path in text.tables if (columns := _columns(scope, ".".join(path)))}
        ddls = {path: ddl for path in text.calls if (ddl := scope.routine_ddl(".".join(path)))}
        # A CREATE names its own routine before a parenthesis too, and a procedure's body is checked as it runs.
        routines = {
            path: cls.resolve(ddl, scope)
            for path, ddl in ddls.items()
            if path != text.creates and not text.is_procedure
        }
        return cls(text, tables, routines, **context)

    @cached_property
    def key(self) -> str:
        # A name counts by its place in the text, which also shows whether there is such a table or routine.
        tables = [self.tables.get(path) for path in self.text.tables]
        routines = [self.routines[path].key if path in self.routines else None for path in self.text.calls]
        context = repr((tables, routines, self.variables, self.parameters, self.result_type))
        return hashlib.sha1((self.text.shape + anonymous(context)).encode()).hexdigest()

    def check(self) -> None:
        """Raise RefusedError if BigQuery would refuse the statement."""
        if self.text.creates and not self.text.is_procedure:
            _routine(self)  # This keeps the signature for the statements that call it.
        else:
            self.analyze()

    def analyze(self):
        for name, *rest in self.text.calls:
            if not rest and name.lower() in ABSENT_FUNCTIONS and (name,) not in self.routines:
                raise RefusedError(f"BigQuery has no function {name}")
        catalog = Catalog()
        self._fill(catalog, set())
        for name, kind in self.variables.items():
            catalog.add_variable(name, kind)
        resolved = catalog.analyze(self.text.sql, self.parameters, self.result_type)
        routine = created_routine(resolved)
        names = {name.lower() for name in (*self.variables, *(routine.argument_name_list if routine else ()))}
        if names and (shadowed := names & set(_column_references(resolved, self.text.sql.encode()))):
            raise RefusedError(f"A column hides the variable or argument {min(shadowed)}")
        return resolved

    def _fill(self, catalog: Catalog, added: set):
        for path in self.tables.keys() - added:
            added.add(path)
            catalog.add_table(path, self.tables[path])
        for path, definition in self.routines.items():
            if (path, "routine") not in added:
                added.add((path, "routine"))
                routine = _routine(definition)
                catalog.add_routine(path, routine)
                if routine.HasField("parse_resume_location"):  # Its body is resolved at each call.
                    definition._fill(catalog, added)


_signatures = {}


def _routine(definition: Statement):
    # A body names its datasets, so only a bare signature can serve another sandbox.
    key = definition.text.sql + definition.key if "any" in definition.text.words else definition.key
    if key not in _signatures:
        _signatures[key] = routine_of(definition.analyze(), with_body=False)
    return _signatures[key]


def _columns(scope, name: str) -> dict[str, str] | None:
    columns = scope.schema(name)
    if columns and name.endswith("*"):
        return columns | {"_TABLE_SUFFIX": "STRING"}
    partitioning = columns and (scope.table(name) or {}).get("timePartitioning")
    if partitioning and not partitioning.get("field"):
        return columns | {"_PARTITIONTIME": "TIMESTAMP", "_PARTITIONDATE": "DATE"}
    return columns


def _column_references(resolved, sql: bytes):
    """The text of everything in a resolved tree that reads a column or a field."""
    pending = [resolved]
    while pending:
        node = pending.pop()
        if node.DESCRIPTOR.name in ("ResolvedColumnRefProto", "ResolvedGetStructFieldProto"):
            where = node.parent.parent.parse_location_range
            yield sql[where.start : where.end].decode().strip("`").lower()
        for descriptor, value in node.ListFields():
            kind = descriptor.message_type
            if kind and "Resolved" in kind.name and descriptor.name not in ("column", "column_list", "target"):
                pending.extend(value if descriptor.is_repeated else [value])


class TypeCheck:
    """An engine observer. It changes nothing in a run: `findings` tells afterwards what should have failed."""

    def __init__(self):
        sources = sorted(path for path in Path(__file__).parent.glob("*.py") if not path.name.startswith("test_"))
        rules = hashlib.sha1(b"".join(map(Path.read_bytes, sources)) + version("zetasql").encode()).hexdigest()
        CACHE.mkdir(parents=True, exist_ok=True)
        self._record = CACHE / f"accepted-{rules[:12]}.txt"
        self._record.touch()
        self._accepted, self._bytes_read = set(), 0
        self._refused = []

    def __call__(self, observation):
        try:
            statement = _statement(observation)
            if not self._is_accepted(statement.key):
                statement.check()
                self._accepted.add(statement.key)
                with self._record.open("a") as record:
                    record.write(f"{statement.key}\n")
        except RefusedError as error:
            self._refused.append((observation, error))

    def _is_accepted(self, key: str) -> bool:
        """Other workers add to the record too."""
        if key not in self._accepted:
            with self._record.open("rb") as record:
                record.seek(self._bytes_read)
                lines, newline, _ = record.read().rpartition(b"\n")
            self._bytes_read += len(lines + newline)
            self._accepted.update(lines.decode().split())
        return key in self._accepted

    def findings(self) -> list[str]:
        """What ZetaSQL refused and the engine ran, since the last call."""
        refused, self._refused = self._refused, []
        reports = (
            f"{error}\nin {observation.procedure or 'the script'}: {observation.text[:500]}"
            for observation, error in refused
            if not observation.failed
        )
        return list(dict.fromkeys(reports))


def _statement(observation) -> Statement:
    sql = f"SELECT (\n{observation.text}\n)" if observation.kind == "expression" else observation.text
    words = read(sql).words
    named = [(name, value.type) for name, value in observation.parameters.items() if name.lower() in words]
    positional = [(None, value.type) for value in observation.parameters.values()] if "?" in sql else []
    return Statement.resolve(
        sql,
        observation,
        variables={name: value.type for name, value in observation.variables.items() if name.lower() in words},
        parameters=named or positional,
        result_type=observation.expected_type,
    )
