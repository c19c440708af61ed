"""What a deploy or an operation needs to know of a project: its flows, where they live, and how to reach them."""

import math
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bqtools.config.document import Document
from bqtools.config.flow import Flow
from bqtools.config.resolve import resolve_flows
from bqtools.config.targets import load_variant
from bqtools.errors import ConfigError
from bqtools.library.routines import dataset_name
from bqtools.text import nearest

if TYPE_CHECKING:
    from bqtools.cloud.client import Client, Connection


class Site:
    """A project file, resolved for one target. Nothing connects until a client is asked for."""

    def __init__(self, document: Document, folder: Path, target: str | None, settings: dict[str, Any]) -> None:
        variables = settings.pop("variables", {})
        variant = load_variant(document, target, settings)
        self.config = variant.config
        self.target = variant.document.target
        self.target_settings = variant.target
        self.file = Path(document.name).resolve() if document.tree else None
        self.folder = folder.resolve()
        """Where relative paths start."""
        self.id = variant.project
        """The Google Cloud project that holds the library and pays for the jobs."""
        self.regions = tuple(dict.fromkeys(self.config.regions))
        self.flows = resolve_flows(variant, folder, variables)
        """Upstream first. A table that a model keeps for itself is a flow too, named `<flow>.<helper>`."""
        self._clients: dict[str, Client] = {}

    def library(self, region: str) -> str:
        """The library's dataset in a region, as `project.dataset`."""
        return f"{self.id}.{dataset_name(region, self.config.dataset_prefix)}"

    def flow(self, name: str) -> Flow:
        for flow in self.flows:
            if flow.name == name:
                return flow
        raise ConfigError(f"There is no flow `{name}`. {nearest(name, [flow.name for flow in self.flows])}")

    @cached_property
    def connection(self) -> "Connection":
        from bqtools.cloud.client import Connection

        cap = self.config.max_gb_billed
        return Connection(
            self.id, self.config.impersonate, self.config.job_labels, math.ceil(cap * 1e9) if cap else None
        )

    def client(self, region: str | None = None) -> "Client":
        """A BigQuery client whose jobs run in a region; by default the first."""
        region = region or self.regions[0]
        if region not in self._clients:
            self._clients[region] = self.connection.bigquery(region)
        return self._clients[region]

    def price(self, bytes_billed: int) -> float:
        """Dollars, at `price_per_tib`."""
        return bytes_billed / 2**40 * self.config.price_per_tib
