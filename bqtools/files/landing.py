"""The BigQuery side of landing: load a batch into a staging table, then commit it in one transaction."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from google.api_core.exceptions import GoogleAPICallError, NotFound
from google.api_core.retry import Retry
from google.cloud import bigquery

from bqtools.cloud.following import JobLost
from bqtools.cloud.jobs import run_repeatable
from bqtools.cloud.loads import load_files
from bqtools.cloud.tables import find_table
from bqtools.errors import BqtoolsError
from bqtools.files.facts import Broken
from bqtools.files.staging import COLUMNS, Batch
from bqtools.files.tables import landing_script, table_statements
from bqtools.library.own_tables import (
    FILES_FORMAT,
    FORMAT_LABEL,
    check_format,
    dates_view,
    files_table,
    raw_table,
    staging_table,
)
from bqtools.sql import ResourceId

# BigQuery cancels a transaction that meets a held lock; it does not queue it.
_while_locked = Retry(
    lambda error: isinstance(error, GoogleAPICallError) and "concurrent update" in str(error),
    initial=1,
    maximum=60,
    timeout=900,
)


def prepare_tables(client: bigquery.Client, destination: ResourceId) -> bigquery.Table:
    """Create the tables that are missing or unfit, and return the raw table."""
    for id_, script in table_statements(destination).items():
        if table := find_table(client, id_):
            check_format(table, FILES_FORMAT)
            if id_ == files_table(destination) and table.num_rows == 0:
                # It was truncated, and so has lost its lock. A new one also learns which files the raw table holds.
                client.delete_table(table, not_found_ok=True)
            elif id_ != dates_view(destination) or any(column.name == "table_created_at" for column in table.schema):
                continue
        try:
            _while_locked(run_repeatable)(client, script)
        except NotFound:
            raise BqtoolsError(f"The dataset {id_.dataset_id} does not exist: run `bqtools deploy`.") from None
    return client.get_table(str(raw_table(destination)))


def land(client: bigquery.Client, destination: ResourceId, batch: Batch) -> tuple[list[int], int]:
    """Commit a batch. Returns the numbers of the files that no other command had landed, and the count of load jobs."""
    staging = staging_table(destination, uuid.uuid4().hex)
    schema = [bigquery.SchemaField(name, type_) for name, type_ in COLUMNS.items()]
    table = bigquery.Table(str(staging), schema)
    table.expires = datetime.now(UTC) + timedelta(days=1)
    table.labels = dict(FORMAT_LABEL)
    # Under the dataset's default collation, files whose names differ only in case would replace each other.
    table._properties["defaultCollation"] = ""
    table.description = f"Files on their way to {raw_table(destination)}. Managed by bqtools."
    config = bigquery.LoadJobConfig(
        source_format="PARQUET", schema=schema, create_disposition="CREATE_NEVER", write_disposition="WRITE_APPEND"
    )
    client.create_table(table, exists_ok=True)
    is_in_use = False
    try:
        jobs = load_files(client, batch.finish(), table, config)
        (row,) = _while_locked(run_repeatable)(client, landing_script("commit", destination, staging=staging))
        return row["accepted"] or [], jobs
    except JobLost:
        is_in_use = True  # It is left to expire.
        raise
    finally:
        if not is_in_use:
            client.delete_table(table, not_found_ok=True)


def record_broken(client: bigquery.Client, destination: ResourceId, broken: list[Broken]) -> None:
    """Replace the list of broken files that `status` shows."""
    rows = json.dumps([[file.store, file.object_name, file.error] for file in broken])
    config = bigquery.QueryJobConfig(query_parameters=[bigquery.ScalarQueryParameter("broken", "STRING", rows)])
    _while_locked(run_repeatable)(client, landing_script("record_broken", destination), job_config=config)
