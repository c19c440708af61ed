"""Questions about a live table that the official client does not answer."""

from contextlib import suppress
from datetime import date

from google.api_core.exceptions import BadRequest, NotFound
from google.cloud import bigquery

from bqtools.cloud.listing import list_resources
from bqtools.sql import ResourceId, identifier

Span = tuple[date | None, date | None]
# The first and the last day that BigQuery can partition on.
FIRST_PARTITION, LAST_PARTITION = date(1960, 1, 1), date(2159, 12, 31)


def find_table(client: bigquery.Client, table: ResourceId) -> bigquery.Table | None:
    try:
        return client.get_table(str(table))
    except NotFound:
        return None


def within(day: str, span: Span) -> str:
    """With no dates it holds for every row, yet satisfies a table that requires a partition filter."""
    between = f"{day} BETWEEN DATE '{span[0] or date.min}' AND DATE '{span[1] or date.max}'"
    return between if any(span) else f"({day} IS NULL OR {between})"


def partition_day(table: bigquery.Table) -> str:
    """SQL for the date of a row, in a table that is partitioned by time."""
    column = table.time_partitioning.field
    is_date = any(field.name == column and field.field_type == "DATE" for field in table.schema)
    return identifier(column) if is_date else f"DATE({identifier(column or '_PARTITIONTIME')})"


def partition_filter(table: bigquery.Table, span: Span) -> str:
    """A filter on the table's own partitions. Only one that is partitioned by time heeds the dates."""
    if table.time_partitioning:
        return within(partition_day(table), span)
    if table.range_partitioning and table.require_partition_filter:
        return "({0} IS NULL OR {0} >= -9223372036854775808)".format(identifier(table.range_partitioning.field))
    return "TRUE"


def row_filters(client: bigquery.Client, table: bigquery.Table) -> list[str]:
    """The conditions of the table's row access policies. Listing them takes an owner's role."""
    return [policy["filterPredicate"] for policy in list_resources(client, table.path, "rowAccessPolicies")]


def has_row_policies(client: bigquery.Client, table: bigquery.Table) -> bool:
    """Any reader can tell, since TABLESAMPLE fails under them. The probe reads no rows."""
    if table.table_type != "TABLE":
        return False
    condition = partition_filter(table, (date(1970, 1, 1), date(1970, 1, 1)))
    with suppress(BadRequest):
        client.query_and_wait(
            f"SELECT 1 FROM {identifier(table.reference)} TABLESAMPLE SYSTEM (1 PERCENT) WHERE {condition} LIMIT 1"
        )
        return False
    return True
