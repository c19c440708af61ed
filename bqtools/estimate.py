"""What a deployed flow's next run would do, and what BigQuery expects it to read. Nothing here writes."""

from collections.abc import Iterable
from datetime import date
from typing import Any

from google.cloud import bigquery

from bqtools.changes import side_by_side
from bqtools.flow import Flow
from bqtools.sql import identifier, literal


def dry_run(client: bigquery.Client, sql: str) -> bigquery.QueryJob:
    return client.query(sql, job_config=bigquery.QueryJobConfig(dry_run=True, use_query_cache=False))


def preview(client: bigquery.Client, flow: Flow, **execution_options: Any) -> dict[str, Any]:
    """The row that `run_flow` returns with `dry_run`."""
    return dict(next(iter(client.query_and_wait(flow.call(**{**execution_options, "dry_run": True})))))


def range_bytes(client: bigquery.Client, flow: Flow, ranges: Iterable[tuple[date, date]]) -> int:
    """The bytes that the deployed transform reads when it is called once for each range."""

    def estimate(days: tuple[date, date]) -> int:
        sql = f"SELECT * FROM {identifier(flow.transform_id)}({literal(days[0])}, {literal(days[1])})"
        return dry_run(client, sql).total_bytes_processed or 0

    return sum(side_by_side(estimate, ranges))
