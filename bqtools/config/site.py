"""What a deploy or an operation needs to know of a project: its flows, where they live, and how to reach them."""

import copy
import math
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from bqtools.config.document import Document
from bqtools.config.flow import Flow
from bqtools.config.resolve import Elsewhere, resolve_flows
from bqtools.config.targets import load_variant
from bqtools.errors import ConfigError
from bqtools.library.routines import dataset_name
from bqtools.text import nearest

if TYPE_CHECKING:
    from bqtools.cloud.client import Client, Connection


class Site:
    """A project file, resolved for one target. Nothing connects until a client is asked for."""

    def __init__(
        self, document: Document, folder: Path, target: str | None, settings: dict[str, Any], defer: str | None = None
    ) -> None:
        self._document, self._given_folder, self._settings = document, folder, dict(settings)
        self._variables = self._settings.pop("variables", {})
        self._variant = variant = load_variant(document, target, self._settings, self._variables, defer)
        if defer is not None and defer == variant.document.target:
            raise ConfigError(f"{defer} is the target in use: defer to another, or choose another with --target.")
        self.defer = defer
        """The target from which selected flows read the tables of the flows that are not selected."""
        self.others = variant.others
        """The other targets, each with its flows' destinations."""
        self.config = variant.config
        self.target = variant.document.target
        self.target_settings = variant.target
        self.file = Path(document.name).resolve() if document.tree else None
        self.folder = folder.resolve()
        """Where relative paths start."""
        self.id = variant.project
        """The Google Cloud project that holds the library and pays for the jobs."""
        self.regions = tuple(dict.fromkeys(self.config.regions))
        self.flows = resolve_flows(variant, folder, self._variables, {})
        self._clients: dict[str, Client] = {}

    @property
    def flows(self) -> tuple[Flow, ...]:
        """Upstream first. A table that a model keeps for itself is a flow too, named `<flow>.<helper>`."""
        return self._flows

    @flows.setter
    def flows(self, flows: tuple[Flow, ...]) -> None:
        self._flows, self._by_name = flows, {flow.name: flow for flow in flows}

    def with_variables(self, variables: Mapping[str, Any]) -> Self:
        """The same project, with these variables over those that it was opened with."""
        settings = {**self._settings, "variables": {**self._variables, **variables}}
        return type(self)(self._document, self._given_folder, self.target, settings, self.defer)

    def reading(self, elsewhere: Elsewhere) -> Self:
        """The same project, in which some flows read other targets' tables. No destination moves."""
        site = copy.copy(self)
        site.flows = resolve_flows(self._variant, self._given_folder, self._variables, elsewhere)
        return site

    def library(self, region: str) -> str:
        """The library's dataset in a region, as `project.dataset`."""
        return f"{self.id}.{dataset_name(region, self.config.dataset_prefix)}"

    def flow(self, name: str) -> Flow:
        if name not in self._by_name:
            raise ConfigError(f"There is no flow `{name}`. {nearest(name, list(self._by_name))}")
        return self._by_name[name]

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
