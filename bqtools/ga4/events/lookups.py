"""How enrichments join onto rows or items, and the columns that result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bqtools.ga4.events.sections import Enrichment
from bqtools.sql import identifier


@dataclass(frozen=True)
class Lookups:
    columns: dict[str, str]
    """The SQL of each output column, in order, over the table aliased `base`."""
    joins: list[str]


def join_lookups(enrichments: Sequence[Enrichment], base: Mapping[str, str], output: Sequence[str]) -> Lookups:
    """`base` maps each name that a key or a column may refer to onto its column in the base table."""
    values = {name.lower(): f"base.{identifier(column)}" for name, column in base.items()}
    joins = []
    for enrichment in enrichments:
        matches = [f"{values[key.lower()]} = {enrichment.cte}.{identifier(key)}" for key in enrichment.join_key]
        joins.append(f"LEFT JOIN {enrichment.cte} ON {' AND '.join(matches)}")
        for name in map(str.lower, enrichment.columns):
            found = f"{enrichment.cte}.{identifier(name)}"
            values[name] = f"COALESCE({found}, {values[name]})" if name in values else found
    return Lookups({name: values[name.lower()] for name in output}, joins)
