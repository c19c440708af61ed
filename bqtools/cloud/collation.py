"""Reading a table as if it had no collation, so that a model's SQL compares its text exactly."""

from collections.abc import Iterable
from contextlib import suppress

from google.api_core.exceptions import BadRequest, Forbidden, NotFound
from google.cloud import bigquery

from bqtools.sql import ResourceId, identifier


def exact_selects(client: bigquery.Client, tables: Iterable[ResourceId]) -> dict[ResourceId, str]:
    """`exact_rows` of those tables that have a collation. One that cannot be seen is left to the dry run to report."""
    selects = {}
    for table in tables:
        with suppress(BadRequest, Forbidden, NotFound):
            if select := exact_rows(client.get_table(str(table))):
                selects[table] = select
    return selects


def exact_rows(table: bigquery.Table) -> str | None:
    """A SELECT of the table's rows without their collations, or None if it has none. A WHERE may follow."""
    replaced = [
        f"{_exact(column, f'bqtools_collated.{identifier(column.name)}', 0)} AS {identifier(column.name)}"
        for column in table.schema
        if _is_collated(column)
    ]
    if not replaced:
        return None
    return f"SELECT * REPLACE ({', '.join(replaced)}) FROM {identifier(table.reference)} AS bqtools_collated"


def _is_collated(column: bigquery.SchemaField) -> bool:
    return bool(column.to_api_repr().get("collation")) or any(map(_is_collated, column.fields))


def _exact(column: bigquery.SchemaField, value: str, depth: int) -> str:
    if not _is_collated(column):
        return value
    if column.mode != "REPEATED":
        return _exact_element(column, value, depth)
    element = f"bqtools_element_{depth}"
    elements = f"UNNEST({value}) AS {element} WITH OFFSET AS {element}_at"
    return f"ARRAY(SELECT {_exact_element(column, element, depth + 1)} FROM {elements} ORDER BY {element}_at)"


def _exact_element(column: bigquery.SchemaField, value: str, depth: int) -> str:
    if not column.fields:
        return f"COLLATE({value}, '')"
    names = [identifier(field.name) for field in column.fields]
    fields = [
        f"{_exact(field, f'{value}.{name}', depth)} AS {name}" for field, name in zip(column.fields, names, strict=True)
    ]
    return f"IF({value} IS NULL, NULL, STRUCT({', '.join(fields)}))"
