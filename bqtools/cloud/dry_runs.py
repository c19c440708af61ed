"""Ask BigQuery about a statement without running it."""

import re

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.explain import message_of


def dry_run(client: bigquery.Client, sql: str) -> bigquery.QueryJob:
    return client.query(sql, job_config=bigquery.QueryJobConfig(dry_run=True, use_query_cache=False))


def fault_in(query: str, error: GoogleAPICallError) -> str:
    """BigQuery's message, with the line that it points at in place of a position in text that the user never saw."""
    message, lines = message_of(error), query.splitlines()
    position = re.search(r" at \[(\d+):\d+\]", message)
    if not position or int(position[1]) > len(lines):
        return message
    return f"{message.replace(position[0], '')}\n    {lines[int(position[1]) - 1].strip()[:200]}"
