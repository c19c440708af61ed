"""Whether an edit outside the project has left a flow's carried options behind."""

from typing import Any

from bqtools.config.flow import Flow
from bqtools.config.ids import lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import carried_by
from bqtools.deploy.inputs.discovery import Discovery


def drift(site: Site, flow: Flow) -> str | None:
    """What a deploy would find, that no run allows for. Inputs with new names are for the run itself to report."""
    inputs = Discovery(site, flow.region).inputs(flow)
    if inputs is None:
        return None
    if inputs.faults:
        return f"Since an edit outside the project, {inputs.faults[0]}."
    known: list[dict[str, Any]] = [flow.execution_options, *carried_by(site.client(flow.region), flow)]
    window = {"lookback_days": inputs.lookback_days, "lookahead_days": inputs.lookahead_days}
    needs = [f"{key}: {days}" for key, days in window.items() if days > max(each.get(key, 0) for each in known)]
    watched = lookups_by_table(*(each.get("lookups", []) for each in known))
    needs += [f"the lookup {each['table']}" for each in inputs.lookups if each["table"] not in watched]
    return (
        f"Since an edit outside the project, it needs {' and '.join(needs)}: run `bqtools deploy`." if needs else None
    )
