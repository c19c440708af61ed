"""Take over another tool's table: copy its rows into a flow's destination, and record the dates as adopted."""

from bqtools.operations.adopt.copying import Adoption, PreparedAdoption
from bqtools.operations.adopt.prepare import prepare_adoption

__all__ = ["Adoption", "PreparedAdoption", "prepare_adoption"]
