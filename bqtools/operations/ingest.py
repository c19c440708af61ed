"""Land the files of several flows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date
from typing import Any

from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.files.ingest import IngestReport, ingest
from bqtools.stores import needs_extra

with needs_extra():
    from bqtools.stores.objects import StoreError


@dataclass(frozen=True)
class IngestResult:
    flow: str
    report: IngestReport | None = None
    """None if the store failed."""
    store_error: str | None = None

    @property
    def errors(self) -> list[str]:
        """What is wrong with each broken file, or with the store."""
        return [str(file) for file in self.report.broken] if self.report else [str(self.store_error)]

    def as_json(self) -> dict[str, Any]:
        details = self.report.as_json() if self.report else {"error": self.store_error}
        return {"flow": self.flow, **details}


def ingest_flows(
    site: Site,
    flows: Iterable[Flow],
    *,
    replay: str | date | None = None,
    dry_run: bool = False,
    on_result: Callable[[IngestResult], object] | None = None,
) -> list[IngestResult]:
    """Take each flow that has `files` in turn. If one flow's store fails, the rest go on."""
    flows = list(flows)
    sources = [(flow, flow.files) for flow in flows if flow.files]
    if flows and not any(flow.is_dated for flow in flows):
        raise ConfigError(f"The flow {flows[0].name} is a {flows[0].kind}. Only a dated flow can have `files`.")
    if not sources:
        raise ConfigError("No selected flow has `files`: add that key to a flow, or name one that has it.")
    if replay and len(sources) > 1:
        raise ConfigError(f"--replay needs one flow: name one of {', '.join(flow.name for flow, _ in sources)}.")
    results = []
    for flow, files in sources:
        try:
            report = ingest(site.client(flow.region), files, flow.destination, site.folder, replay, dry_run)
        except StoreError as error:
            results.append(IngestResult(flow.name, store_error=str(error)))
        else:
            results.append(IngestResult(flow.name, report))
        if on_result:
            on_result(results[-1])
    return results
