"""A scratch dataset and the shortest way to run SQL in it, on the embedded engine or on a real project."""

import json
import secrets
from collections.abc import Callable, Iterable
from datetime import date, datetime
from decimal import Decimal

from google.cloud import bigquery

from bqtools.library.routines import deployed_id
from bqtools.sql.routine import Routine

DATASET_PREFIX = "bqtools_test_"
DATASET_PATTERN = rf"(?:{DATASET_PREFIX}|\bd)[0-9a-f]{{12}}"

# bool is an int and datetime is a date, so the narrower type comes first.
_TYPES = {
    bool: "BOOL",
    int: "INT64",
    float: "FLOAT64",
    Decimal: "NUMERIC",
    bytes: "BYTES",
    datetime: "TIMESTAMP",
    date: "DATE",
    dict: "JSON",
}


def _type_of(value) -> str:
    return next((name for kind, name in _TYPES.items() if isinstance(value, kind)), "STRING")


def parameter(name, value):
    """A query parameter typed after its Python value. None and the elements of an empty list are STRING."""
    if isinstance(value, list | tuple):
        return bigquery.ArrayQueryParameter(name, _type_of(next(iter(value), None)), value)
    return bigquery.ScalarQueryParameter(name, _type_of(value), value)


class Sandbox:
    """A fresh dataset, removed on exit together with those from `new_dataset`."""

    def __init__(self, client: bigquery.Client, library: Callable[[], str] | None = None):
        self.client = client
        self.project = client.project
        self._library = library
        self._datasets = []
        self.dataset = self.new_dataset()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for dataset in self._datasets:
            self.client.delete_dataset(dataset, delete_contents=True, not_found_ok=True)

    @property
    def library(self) -> str:
        """`project.dataset` of the routine library, which is deployed on first use."""
        return self._library()

    def routine(self, name: str) -> str:
        """The id under which one of the library's routines is deployed, in backticks."""
        return f"`{deployed_id(self.library, name)}`"

    def new_dataset(self, create=True) -> str:
        """One more scratch `project.dataset`. With `create=False` the name is only reserved for removal."""
        dataset = f"{self.project}.{DATASET_PREFIX}{secrets.token_hex(6)}"
        self._datasets.append(dataset)
        if create:
            self.client.create_dataset(dataset)
        return dataset

    def id(self, name: str) -> str:
        return f"{self.dataset}.{name}"

    def job(self, sql: str, /, *, dry_run=False, **params) -> bigquery.QueryJob:
        """Run a statement or script to its end and return the job."""
        config = bigquery.QueryJobConfig(
            query_parameters=[parameter(name, value) for name, value in params.items()],
            use_query_cache=False,
            dry_run=dry_run,
        )
        job = self.client.query(sql, config, retry=None, job_retry=None)
        if not dry_run:
            job.result(retry=None, job_retry=None)
        return job

    def query(self, sql: str, /, **params) -> list[dict]:
        """The rows of a statement, or of a script's last one. Keyword arguments are bound as `@name`."""
        config = bigquery.QueryJobConfig(query_parameters=[parameter(name, value) for name, value in params.items()])
        return [dict(row) for row in self.client.query_and_wait(sql, job_config=config, retry=None, job_retry=None)]

    def value(self, sql: str, /, **params):
        """The only column of the only row."""
        [row] = self.query(sql, **params)
        [value] = row.values()
        return value

    def deploy(self, routines: Iterable[Routine]) -> None:
        """Create routines in the order given."""
        for routine in routines:
            self.query(routine.ddl)

    def load(self, name: str, rows: list[dict], schema: list, **options) -> str:
        """Create or replace a table with a load job. `schema` holds SchemaFields or their JSON form."""
        config = bigquery.LoadJobConfig(schema=schema, write_disposition="WRITE_TRUNCATE", **options)
        self.client.load_table_from_json(rows, self.id(name), job_config=config).result()
        return self.id(name)

    def run_flow(self, source, transform, destination, execution_options=None, destination_table_options=None) -> dict:
        """CALL run_flow and return its row. Options are dicts, or None for SQL NULL."""
        [row] = self.query(
            f"CALL `{self.library}.run_flow`"
            "(@source, @transform, @destination, PARSE_JSON(@execution), PARSE_JSON(@table))",
            source=str(source),
            transform=str(transform),
            destination=str(destination),
            execution=_json(execution_options),
            table=_json(destination_table_options),
        )
        return row


def _json(options):
    return None if options is None else json.dumps(options, default=str)
