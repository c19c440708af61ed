"""What an observer is told before a statement or a scripting expression runs."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from local_bigquery.catalog import routines, tables
from local_bigquery.errors import BigQueryError

from bqtools.local import catalog, plans, sources, types
from bqtools.local.corrections import wildcards
from bqtools.local.scope import Scope, Variable

ENGINE: list[Any] = []
"""The running engine."""
_STRING_OR_COMMENT = re.compile(
    r"""(`[^`]*`)|('''|\"\"\"|'|")(?:\\.|(?!\2).)*\2|(?:--|\#)[^\n]*|/\*.*?\*/""",
    re.DOTALL,
)
_BUILT_IN_PREFIXES = "SAFE|NET|KEYS|AEAD|HLL_COUNT|KLL_QUANTILES"
_SUBQUERY_OR_STORED_CALL = re.compile(
    rf"\bSELECT\b|`\s*\(|\b(?!(?:{_BUILT_IN_PREFIXES})\.)\w+`?\.\w+\s*\(",
    re.IGNORECASE,
)


@functools.lru_cache(maxsize=plans.MAX_PLANS)
def _needs_a_job(expression: str) -> bool:
    code = _STRING_OR_COMMENT.sub(lambda match: match[1] or " ", expression)
    return bool(_SUBQUERY_OR_STORED_CALL.search(code))


@dataclass(frozen=True)
class Value:
    """A variable or parameter. Read `value` while the observer runs."""

    type: str
    _read: Callable[[], Any] = field(repr=False)

    @property
    def value(self) -> Any:
        return self._read()


@dataclass
class Observation:
    text: str
    """The GoogleSQL as it was written."""
    kind: str
    """One of "query", "dml", "ddl", "transaction", "other" and "expression"."""
    dynamic: bool
    job_id: str | None
    dry_run: bool
    procedure: str | None
    expected_type: str | None
    scope: Scope = field(repr=False)
    bytes_processed: int = 0
    bytes_billed: int = 0
    """An observer may set these two. Jobs and system variables report them."""
    failed: bool = False
    """Set afterwards if it raised an error."""

    @property
    def is_job(self) -> bool:
        """Whether it counts as a child job: a statement, or an expression with a subquery or a persistent function."""
        return self.kind != "expression" or _needs_a_job(self.text)

    @property
    def project(self) -> str:
        return str(self.scope.project_id)

    @property
    def dataset(self) -> str | None:
        return self.scope.dataset_id  # type: ignore[no-any-return]

    @property
    def system(self) -> dict[str, Any]:
        return dict(self.scope.system, project_id=self.project, dataset_id=self.dataset)

    @property
    def variables(self) -> dict[str, Value]:
        return {name: self._value(variable) for name, variable in self.scope.variables.items()}

    @property
    def parameters(self) -> dict[str, Value]:
        return {name: self._value(variable) for name, variable in self.scope.parameters.items()}

    @property
    def tree(self) -> Any:
        """The sqlglot tree of a query, DML statement or expression. It is shared: do not change it."""
        if self.kind == "expression":
            return plans.parse(self.text, True).expressions[0].this.this
        return plans.parse(self.text)

    def _value(self, variable: Variable) -> Value:
        return Value(str(variable.type), lambda: self.duckdb(f"SELECT {variable.sql}")[0][0])

    def schema(self, name: str) -> types.Columns | None:
        """Return the columns of a table, view, temporary table, wildcard or metadata view."""
        scope, tree = self.scope.but(needs={}, steps={}), plans.parse(f"SELECT * FROM `{name}`").copy()
        try:
            for rule in plans.SOURCE_RULES:
                rule(tree, scope)
        except BigQueryError:
            return None
        found = sources.columns(tree.args["from_"].this, scope)
        return found and dict(found)

    def table(self, name: str) -> dict[str, Any] | None:
        """Return a table's REST resource, without its schema and sizes."""
        found, hidden = catalog.table(self.scope.reference(name)), {"schema_", *catalog.PRIVATE_KEYS}
        return found and found.model_dump(by_alias=True, exclude_none=True, exclude=hidden)  # type: ignore[no-any-return]

    def tables(self, name: str) -> list[str]:
        """Return the full names of the tables that a name or wildcard matches."""
        reference = self.scope.reference(name)
        found = wildcards.matches(reference) if name.endswith("*") else {reference: catalog.table(reference)}
        return sorted(".".join(match) for match, resource in found.items() if resource)

    def _routine(self, name: str) -> Any:
        return self.scope.connection.temp_routines.get(name.lower()) or routines.load(*self.scope.reference(name))

    def routine(self, name: str) -> dict[str, Any] | None:
        """Return a routine's REST resource."""
        found = self._routine(name)
        return found and found.dump()  # type: ignore[no-any-return]

    def routine_ddl(self, name: str) -> str | None:
        """Return the statement that created a routine, as it was written."""
        return getattr(self._routine(name), "statement", None)

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """Run a GoogleSQL query in the statement's scope and transaction, unobserved."""
        return self.duckdb(plans.prepare(plans.plan(sql, self.scope), self.scope))

    def duckdb(self, sql: str) -> list[tuple[Any, ...]]:
        """Run DuckDB SQL on the job's connection."""
        return list(self.scope.connection.execute(sql).fetchall())

    def duckdb_name(self, name: str) -> str:
        if name.lower() in self.scope.temporary:
            return f'temp.main."{name}"'
        return str(tables.name(*self.scope.reference(name)))


def tell(observation: Observation) -> None:
    for observer in [observer for engine in ENGINE for observer in engine.observers]:
        try:
            observer(observation)
        except BigQueryError:
            raise
        except Exception as error:
            raise BigQueryError("invalidQuery", str(error) or repr(error)) from error
