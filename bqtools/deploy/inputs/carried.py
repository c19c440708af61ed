"""The functions that carry a transform's options, and the inputs that the last deploy wrote there."""

import copy
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from google.api_core.exceptions import Forbidden, NotFound
from google.cloud import bigquery
from pydantic import ValidationError

from bqtools.config.flow import Flow
from bqtools.config.ids import combined_lookups
from bqtools.config.links import linked
from bqtools.config.site import Site
from bqtools.library.options import ExecutionOptions
from bqtools.sql import ResourceId

_JSON_LITERAL = re.compile(r"(?is)\W*JSON\s*(r?)('''|\"\"\"|'|\")(.*)\2\W*")


def carriers(transform: ResourceId) -> tuple[ResourceId, ResourceId]:
    """`run_flow` reads both. A deploy writes the second only where the first is someone else's."""
    return transform.sibling(f"{transform.name}_options"), transform.sibling(f"{transform.name}_found_options")


def execution_options_in(body: str) -> dict[str, Any]:
    """Those that an options function returns. Empty unless its body is a JSON literal with valid options."""
    if match := _JSON_LITERAL.fullmatch(body):
        text = match[3] if match[1] else re.sub(r"\\([\\'\"])", r"\1", match[3])
        with suppress(ValueError, TypeError, KeyError, ValidationError):
            return ExecutionOptions(**json.loads(text)["execution_options"]).given()
    return {}


def carried_by(client: bigquery.Client, flow: Flow) -> Iterator[dict[str, Any]]:
    """The execution options of each function that carries some for the flow's deployed transform."""
    for function in carriers(flow.transform_id)[: 1 if flow.transform else 2]:
        with suppress(NotFound, Forbidden):
            yield execution_options_in(client.get_routine(str(function)).body or "")


def with_carried_inputs(client: bigquery.Client, flow: Flow) -> Flow:
    """The flow, with the sources, lookups and definitions that its deployed transform carries."""
    found: dict[str, Any] = {"additional_sources": [], "lookups": []}
    for options in carried_by(client, flow):
        found["additional_sources"] += options.get("additional_sources", [])
        found["lookups"] = combined_lookups(options.get("lookups", []), found["lookups"])
        if "definitions" in options:
            found["definitions"] = options["definitions"]
    return replace(flow, found_options=found)


def with_flows(site: Site, flows: Sequence[Flow]) -> tuple[Site, list[Flow]]:
    """The project with these in place of its flows of the same names, linked anew; and these, upstream first."""
    given = {flow.name: flow for flow in flows}
    site = copy.copy(site)
    site.flows = linked([given.get(flow.name, flow) for flow in site.flows])
    return site, [flow for flow in site.flows if flow.name in given]
