"""What an export's dataset holds now."""

from google.cloud import bigquery

from bqtools.library.shards import Shard
from bqtools.sql import ResourceId

# Every shard that Google writes has a date that starts with this digit.
MILLENNIUM = "2"


def shard_kinds(client: bigquery.Client, source: ResourceId) -> frozenset[str]:
    """The kinds of shard under a prefix. Listing tables is not billed."""
    tables = client.list_tables(source.dataset_id, page_size=10_000)
    shards = (Shard.parse(table.table_id, source.name) for table in tables)
    return frozenset(shard.kind for shard in shards if shard and shard.day.isoformat().startswith(MILLENNIUM))
