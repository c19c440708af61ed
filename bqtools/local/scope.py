"""The names that a statement can see."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from local_bigquery.errors import BigQueryError
from local_bigquery.sql.native import ZONES
from local_bigquery.sql.translate import Context

from bqtools.local.connection import Connection

SETTABLE = ("dataset_id", "dataset_project_id", "location", "query_label", "reservation", "time_zone")


class Variable(NamedTuple):
    """A script variable, query parameter or function argument. The connection holds its value under `slot`."""

    slot: str
    type: str | None

    @property
    def sql(self) -> str:
        return f"getvariable('{self.slot}')"


class UnfilteredRead(NamedTuple):
    """A read of a table that requires a partition filter. A filter on one of the query's `outputs` would still do."""

    table: tuple[str, str, str]
    column: str
    outputs: frozenset[str]


@dataclass
class Scope(Context):  # type: ignore[misc]
    """local-bigquery's translation context, whose `variables` and `parameters` here hold `Variable`s."""

    connection: Connection = None  # type: ignore[assignment]
    depth: int = 0
    """How many functions and views deep the translation is."""
    steps: dict[str, str] = field(default_factory=dict)
    """Constants to compute before the statement that is being translated, by slot."""
    needs: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    """The look-ups, with their answers, that the translation rests on."""
    unfiltered: tuple[UnfilteredRead, ...] = ()
    collated: dict[str, Any] = field(default_factory=dict)
    """What the translation has found: the reads that lack a required filter, and the outputs that have a collation."""

    @property
    def time_zone(self) -> str:
        return str(self.system.get("time_zone", "UTC"))

    def set_system(self, name: str, value: Any) -> None:
        """Set a system variable, for the rest of the script or session."""
        if name not in SETTABLE:
            raise BigQueryError("invalidQuery", f"System variable @@{name} is unknown or cannot be set")
        if name == "time_zone" and value not in ZONES:
            raise BigQueryError("invalidQuery", f"Invalid time zone: {value}. The embedded engine takes only names.")
        self.settings[name] = self.system[name] = value
        if name in ("dataset_id", "dataset_project_id"):
            setattr(self, name.replace("dataset_project", "project"), value)

    def but(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def need(self, lookup: Any, reference: tuple[str, str, str]) -> Any:
        """Look something up, and have the statement translated again once the answer differs."""
        answer = self.needs[lookup, reference] = lookup(reference)
        return answer

    def reference(self, name: str) -> tuple[str, str, str]:
        """Complete a dotted name with the default project and dataset."""
        parts = name.replace("`", "").rsplit(".", 2)
        project, dataset, last = [self.project_id, self.dataset_id][: 3 - len(parts)] + parts
        return project, dataset, last
