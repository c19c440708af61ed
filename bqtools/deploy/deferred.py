"""Find the flows that were deployed with `--defer`, so that every command watches the tables that they really read."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from google.api_core.exceptions import Forbidden, NotFound

from bqtools.cloud.parallel import side_by_side
from bqtools.config.deferral import owner_of
from bqtools.config.flow import Flow
from bqtools.config.resolve import Elsewhere
from bqtools.config.selection import selected
from bqtools.config.site import Site
from bqtools.errors import ConfigError
from bqtools.sql import ResourceId
from bqtools.sql.scan import tables_named


def deployed_deferral(site: Site, flows: Sequence[Flow]) -> Elsewhere:
    """By the tables that the deployed transforms name. With `site.defer`, they must be as that would deploy them."""
    chosen = set(map(owner_of, flows))
    # Those upstream too, since a status speaks of them.
    reached = selected(site.flows, [f"+{name}" for name in chosen], ()) if chosen else []
    suspects = [flow for flow in reached if flow.upstream and flow.transform and not flow.schedule]
    for region in {flow.region for flow in suspects}:
        site.client(region)  # Here, so that the threads share one login.
    elsewhere: dict[str, dict[str, ResourceId]] = defaultdict(dict)
    for flow, named in zip(suspects, side_by_side(lambda flow: _named(site, flow), suspects), strict=True):
        for name in flow.upstream:
            places = [site.flow(name).destination, *(there[name] for there in site.others.values() if name in there)]
            if (table := next((place for place in places if str(place) in named), None)) is None:
                continue
            if table != places[0]:
                elsewhere[owner_of(flow)][name] = table
            is_deferred = owner_of(flow) in chosen and name not in chosen
            if site.defer and is_deferred and site.others[site.defer].get(name, table) != table:
                raise ConfigError(
                    f"{owner_of(flow)} is deployed to read {table}. Deploy it with --defer {site.defer} first, "
                    "or leave that out to take it as it is."
                )
    return dict(elsewhere)


def _named(site: Site, flow: Flow) -> set[str]:
    with suppress(NotFound, Forbidden):
        return tables_named(site.client(flow.region).get_routine(str(flow.transform_id)).body or "")
    return set()
