"""One routine as DDL, and the order in which a set of them can be created."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter

from bqtools.sql import ResourceId


@dataclass(frozen=True)
class Routine:
    id: ResourceId
    ddl: str
    """One CREATE OR REPLACE statement."""
    description: str
    """The description that the DDL sets."""


def callees_first(routines: Iterable[Routine]) -> list[Routine]:
    """Order routines by the references in their bodies: BigQuery refuses one whose callee is missing."""
    by_id = {str(routine.id): routine for routine in routines}
    callees = {
        name: sorted(by_id.keys() & set(re.findall(r"`([^`\n]+)`\(", routine.ddl)) - {name})
        for name, routine in by_id.items()
    }
    return [by_id[name] for name in TopologicalSorter(callees).static_order()]
