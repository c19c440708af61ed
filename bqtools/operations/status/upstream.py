"""A table is no fresher than those that it is built from."""

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress

from google.api_core.exceptions import GoogleAPICallError

from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import carried_by
from bqtools.operations.inputs import Links
from bqtools.operations.status.flow_status import WORST_FIRST, FlowStatus

# To name them all would take time and room by the square of a chain's length.
_MOST_NAMED = 5


def with_upstream(site: Site, flows: Iterable[Flow]) -> tuple[list[Flow], dict[str, list[str]]]:
    """These flows and all that they depend on; and for each, the flows that it reads, as written or as deployed."""
    links = Links(site)

    def read_by(flow: Flow) -> list[str]:
        carried = []
        with suppress(GoogleAPICallError):  # The flow's own status reports that.
            carried = list(carried_by(site.client(flow.region), flow))
        return [each.flow for each in links.inputs(flow, carried) if each.flow]

    reached = {flow.name: flow for flow in flows}
    upstream: dict[str, list[str]] = {}
    unread = list(reached.values())
    while unread:
        found = side_by_side(read_by, unread)
        upstream |= {flow.name: names for flow, names in zip(unread, found, strict=True)}
        new = {name: links.flows[name] for names in found for name in names if name not in reached}
        reached |= new
        unread = list(new.values())
    return list(reached.values()), upstream


def pass_trouble_down(statuses: Mapping[str, FlowStatus], upstream: Mapping[str, list[str]]) -> None:
    """Fills each status's `upstream`. The worst trouble spreads first, so a flow that has enough can stop the rest."""
    readers: dict[str, list[str]] = {name: [] for name in statuses}
    for name, read in upstream.items():
        for other in read:
            readers[other].append(name)
    troubled = [status for status in statuses.values() if status.own_health != "ok"]
    for origin in sorted(troubled, key=lambda status: WORST_FIRST.index(status.own_health)):
        waiting = deque(readers[origin.flow])
        while waiting:
            status = statuses[waiting.popleft()]
            if status is not origin and origin.flow not in status.upstream and len(status.upstream) < _MOST_NAMED:
                status.upstream[origin.flow] = origin.own_health
                waiting += readers[status.flow]
