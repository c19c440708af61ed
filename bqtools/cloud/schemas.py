"""The client's schemas as SQL."""

from collections.abc import Iterable

from google.cloud import bigquery

from bqtools.sql import identifier

_STANDARD_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}


def type_of(column: bigquery.SchemaField) -> str:
    kind = _STANDARD_TYPES.get(column.field_type, column.field_type)
    if column.fields:
        kind = f"STRUCT<{', '.join(f'{identifier(part.name)} {type_of(part)}' for part in column.fields)}>"
    elif column.range_element_type:
        kind = f"RANGE<{column.range_element_type.element_type}>"
    return f"ARRAY<{kind}>" if column.mode == "REPEATED" else kind


def row_of_nulls(schema: Iterable[bigquery.SchemaField]) -> str:
    return f"SELECT {', '.join(f'CAST(NULL AS {type_of(column)}) AS {identifier(column.name)}' for column in schema)}"
