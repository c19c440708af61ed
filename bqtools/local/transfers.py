"""A stand-in for the scheduled queries of the Data Transfer API. It stores them, and never starts one."""

import json
import re
import threading
import uuid
from typing import Annotated, Any

from fastapi import APIRouter, Body, Query
from local_bigquery.api import paginate
from local_bigquery.engine.database import execute, fetch
from local_bigquery.errors import BigQueryError, not_found

from bqtools.local.clock import CLOCK

router = APIRouter(prefix="/v1/projects/{project}/locations/{location}/transferConfigs")
Config = dict[str, Any]

_TABLE = "emulator.transfer_configs"
_WRITING = threading.Lock()
_UPDATABLE = re.compile(
    "displayName|params|schedule|scheduleOptions(V2)?|disabled|notificationPubsubTopic|emailPreferences"
    "|destinationDatasetId|serviceAccountName"
)


def _stored(prefix: str) -> list[Config]:
    if not fetch("SELECT 1 FROM duckdb_tables() WHERE database_name || '.' || table_name = ?", [_TABLE]):
        return []
    rows = fetch(f"SELECT config FROM {_TABLE} WHERE starts_with(name, ?) ORDER BY name", [prefix])
    return [json.loads(config) for (config,) in rows]


def _save(config: Config, service_account: str | None) -> Config:
    if not config.get("displayName") or not config.get("params", {}).get("query"):
        raise BigQueryError("invalid", "A scheduled query needs displayName and params.query.")
    if config.get("scheduleOptionsV2") and (config.get("schedule") or config.get("scheduleOptions")):
        raise BigQueryError("invalid", "ScheduleOptionsV2 cannot be used together with ScheduleOptions/Schedule.")
    if service_account:
        config["ownerInfo"] = {"email": service_account}
    config["updateTime"] = f"{CLOCK.now():%Y-%m-%dT%H:%M:%S.%fZ}"
    with _WRITING:
        execute(f"CREATE TABLE IF NOT EXISTS {_TABLE} (name VARCHAR PRIMARY KEY, config VARCHAR)")
        execute(f"INSERT OR REPLACE INTO {_TABLE} VALUES (?, ?)", [config["name"], json.dumps(config)])
    return config


def _collection(project: str, location: str) -> str:
    return f"projects/{project}/locations/{location.lower()}/transferConfigs/"


@router.post("")
def create_config(
    project: str,
    location: str,
    config: Annotated[Config, Body()],
    service_account: Annotated[str | None, Query(alias="serviceAccountName")] = None,
) -> Config:
    if config.get("dataSourceId") != "scheduled_query":
        raise BigQueryError("invalid", "The embedded engine knows only the data source scheduled_query.")
    name = f"{_collection(project, location)}{uuid.uuid4()}"
    return _save({**config, "name": name, "datasetRegion": location.lower()}, service_account)


@router.get("")
def list_configs(
    project: str,
    location: str,
    size: Annotated[int, Query(alias="pageSize")] = 1000,
    token: Annotated[str | None, Query(alias="pageToken")] = None,
) -> Config:
    page, following = paginate(_stored(_collection(project, location)), size, token)
    # Only `get` tells who owns a query.
    configs = [{key: value for key, value in config.items() if key != "ownerInfo"} for config in page]
    return {"transferConfigs": configs, "nextPageToken": following or ""}


@router.get("/{config_id}")
def get_config(project: str, location: str, config_id: str) -> Config:
    name = _collection(project, location) + config_id
    for config in _stored(name):
        if config["name"] == name:
            return config
    raise not_found("Transfer config", name)


@router.patch("/{config_id}")
def patch_config(
    project: str,
    location: str,
    config_id: str,
    changes: Annotated[Config, Body()],
    mask: Annotated[str, Query(alias="updateMask", min_length=1)],
    service_account: Annotated[str | None, Query(alias="serviceAccountName")] = None,
) -> Config:
    config = get_config(project, location, config_id)
    paths = re.sub(r"_(\w)", lambda match: match[1].upper(), mask).split(",")
    for path in paths:
        if not _UPDATABLE.fullmatch(path):
            raise BigQueryError("invalid", f"The field {path} cannot be updated.")
        config.pop(path, None)
        config |= {path: changes[path]} if path in changes else {}
    return _save(config, service_account if "serviceAccountName" in paths else None)


@router.delete("/{config_id}")
def delete_config(project: str, location: str, config_id: str) -> Config:
    execute(f"DELETE FROM {_TABLE} WHERE name = ?", [get_config(project, location, config_id)["name"]])
    return {}
