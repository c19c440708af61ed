"""A view whose query is changed through the API takes that query's columns, and loses their descriptions."""

from typing import Any

from local_bigquery.catalog import metadata, tables
from local_bigquery.engine import database
from local_bigquery.jobs import query

from bqtools.local import catalog
from bqtools.local.patching import wrap


def _update(original: Any, project: str, dataset: str, name: str, body: Any, etag: str | None, replace: bool) -> Any:
    reference = (project, dataset, name)
    stored = catalog.table(reference)
    if not (stored and stored.view and body.view and body.view.query):
        return original(*reference, body, etag, replace)
    metadata.check_etag(tables.load(*reference), etag)
    columns = query.translate_view(project, dataset, body.view.query)
    with database.writing(*reference):
        database.execute(f"CREATE OR REPLACE VIEW {tables.name(*reference)} AS {columns}")
        tables.record(*reference, stored.without("schema"))
    return original(*reference, body, None, replace)


def install() -> None:
    wrap(tables, "update", _update)
