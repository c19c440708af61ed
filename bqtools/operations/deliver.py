"""Send the changed dates of several flows to their outputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.outputs.delivery import DeliveryReport, deliver


@dataclass(frozen=True)
class DeliveryResult:
    """What happened at one output of one flow."""

    flow: str
    report: DeliveryReport

    @property
    def errors(self) -> list[str]:
        return self.report.errors

    def as_json(self) -> dict[str, Any]:
        return {"flow": self.flow, **self.report.as_json()}


def deliver_flows(
    site: Site,
    flows: Iterable[Flow],
    *,
    resend: bool = False,
    dry_run: bool = False,
    on_result: Callable[[DeliveryResult], object] | None = None,
) -> list[DeliveryResult]:
    """Take each output in turn, except those with `method: export`, which a run writes."""
    outputs = [(flow, output) for flow in flows for output in flow.outputs if output.method == "deliver"]
    results = []
    for flow, output in outputs:
        client = site.client(flow.region)
        report = deliver(client, output, flow.library, flow.destination, site.folder, resend, dry_run)
        results.append(DeliveryResult(flow.name, report))
        if on_result:
            on_result(results[-1])
    return results
