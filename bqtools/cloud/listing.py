"""Listings that the official client does not offer."""

from contextlib import suppress
from functools import partial
from typing import Any

from google.api_core.exceptions import BadRequest, NotFound
from google.api_core.page_iterator import HTTPIterator
from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side

Resource = dict[str, Any]
ROUTINE_FIELDS = "routineType,lastModifiedTime,arguments,returnType,definitionBody,description"


def list_resources(client: bigquery.Client, parent_path: str, kind: str, **parameters: object) -> list[Resource]:
    request = partial(client._call_api, bigquery.DEFAULT_RETRY)
    return list(HTTPIterator(client, request, f"{parent_path}/{kind}", lambda _, r: r, kind, extra_params=parameters))


def list_routines(client: bigquery.Client, dataset: bigquery.Dataset) -> dict[str, Resource]:
    """By name, with their definitions. That is one request if BigQuery honours `readMask`, and else one a routine."""
    try:
        listed = list_resources(client, dataset.path, "routines", maxResults=1000, readMask=ROUTINE_FIELDS)
    except BadRequest:
        listed = list_resources(client, dataset.path, "routines", maxResults=1000)
    routines = {resource["routineReference"]["routineId"]: resource for resource in listed}

    def fetch(name: str) -> Resource | None:
        with suppress(NotFound):  # It was dropped meanwhile.
            return dict(client.get_routine(dataset.routine(name)).to_api_repr())
        return None

    bare = [name for name, resource in routines.items() if "definitionBody" not in resource]
    fetched = dict(zip(bare, side_by_side(fetch, bare), strict=True))
    return {name: resource for name, resource in (routines | fetched).items() if resource}
