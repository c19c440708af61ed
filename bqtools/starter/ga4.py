"""Look at a GA4 export, and write the flows for it into a project file."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery
from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.util import load_yaml_guess_indent

from bqtools.config.document import Document
from bqtools.errors import ConfigError
from bqtools.ga4.events import Ga4Events
from bqtools.ga4.export import shard_kinds
from bqtools.sql import ResourceId
from bqtools.starter import project_name

MODELS = ("events", "sessions", "transactions", "items")
_FLOWS = """\
{events}:
  source: {source}
  ga4_events:
    timezone: {time_zone}
    included_export_types: {{daily: true, fresh: {fresh}, intraday: true}}
  destination: {dataset}.events
  schedule: every 1 hours  # The flows that read this table run with it.
{sessions}:
  source: {dataset}.events
  ga4_sessions: {{}}
  destination: {dataset}.sessions
{transactions}:
  source: {dataset}.events
  ga4_transactions: {{}}
  destination: {dataset}.transactions
{items}:
  source: {dataset}.events
  ga4_items: {{}}
  destination: {dataset}.items
"""
_TEST = """\
# `bqtools test` runs this on the embedded engine. Columns that a row leaves out are NULL.
flow: {events}
name: takes the session and the page out of the parameters
given:
  source:
    - event_date: "20260101"
      event_timestamp: 1767261600000000
      event_name: page_view
      user_pseudo_id: "123.456"
      event_params:
        - {{key: ga_session_id, value: {{int_value: 7}}}}
        - {{key: page_location, value: {{string_value: "https://example.com/shoes"}}}}
expect:
  - {{event_name: page_view, ga_session_id: 7, page_location: "https://example.com/shoes"}}
"""


@dataclass(frozen=True)
class Export:
    project: str
    dataset: str
    region: str
    export_types: frozenset[str]
    """The kinds of shard that it holds now."""


def inspect_export(client: bigquery.Client, dataset_id: str) -> Export:
    try:
        source = ResourceId.parse(re.sub(r"(\.events_\*?)?$", ".events_", dataset_id.strip("` "), count=1))
    except ValueError:
        raise ConfigError(f"{dataset_id!r} is not a dataset: write it as acme-data.analytics_123456") from None
    try:
        dataset = client.get_dataset(source.dataset_id)
    except NotFound:
        hint = "Google names an export analytics_<property id>"
        raise ConfigError(f"There is no dataset {source.dataset_id}: check the name. {hint}.") from None
    if not (kinds := shard_kinds(client, source)):
        hint = "a new BigQuery link takes up to a day to write its first"
        raise ConfigError(f"{source.dataset_id} holds no events_YYYYMMDD table: check the name, or wait; {hint}.")
    return Export(source.project, source.dataset, dataset.location.lower(), kinds)


def add_ga4_flows(path: Path, export: Export, time_zone: str) -> list[str]:
    """Add the events, sessions, transactions and items flows to a project file, or create it. Returns their names."""
    try:
        Ga4Events(timezone=time_zone)
    except ValidationError:
        raise ConfigError(f"{time_zone!r} is not a time zone: use a name such as Europe/Helsinki") from None
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    if path.exists():
        Document.read(path)
        text = path.read_text("utf-8-sig")
    else:
        schema = "# yaml-language-server: $schema=bqtools.schema.json"
        text = f"{schema}\nname: {project_name(path.parent)}\nproject: {export.project}\n"
    _, indent, dash = load_yaml_guess_indent(text)
    yaml.indent(mapping=2 if dash is not None else indent, sequence=indent or 2, offset=dash or 0)
    project = yaml.load(text)

    regions = project.setdefault("regions", yaml.load(f"[{export.region}]"))
    flows = project["flows"] = project.get("flows") or {}
    if not (isinstance(regions, list) and isinstance(flows, dict)):
        raise ConfigError(f"{path}: regions must be a list and flows a map: `bqtools render` says what is wrong")
    known = [str(region).lower().replace("_", "-") for region in regions]
    if export.region not in known:
        regions.append(export.region)
    added = yaml.load(_flows_text(export, time_zone, flows))
    for name, flow in added.items():
        if known and known[0] != export.region:
            flow.insert(1, "region", export.region)
        flows[name] = flow

    output = io.StringIO()
    yaml.dump(project, output)
    path.write_text(output.getvalue(), encoding="utf-8")
    return list(added)


def write_ga4_test(folder: Path, events_flow: str) -> Path:
    """Write an example test of the events flow, unless a file has its name."""
    path = folder / "tests" / f"{events_flow}.yaml"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_text(_TEST.format(events=events_flow), encoding="utf-8")
    return path


def _flows_text(export: Export, time_zone: str, flows: dict[str, Any]) -> str:
    source = f"{export.project}.{export.dataset}.events_"
    for name, flow in flows.items():
        if (
            isinstance(flow, dict)
            and "ga4_events" in flow
            and str(flow.get("source")).strip("`*") in (source, f"{export.dataset}.events_")
        ):
            raise ConfigError(f"The flow {name} reads this export already: edit it, or remove it first.")
    property_id = export.dataset.removeprefix("analytics_")
    for suffix in ("", f"_{property_id}"):
        names = {model: f"ga4_{model}{suffix}" for model in MODELS}
        if flows.keys().isdisjoint(names.values()):
            fresh = str("fresh" in export.export_types).lower()
            return _FLOWS.format(**names, source=source, time_zone=time_zone, fresh=fresh, dataset=f"ga4_{property_id}")
    raise ConfigError(f"The flow names {', '.join(names.values())} are taken: rename those flows first.")
