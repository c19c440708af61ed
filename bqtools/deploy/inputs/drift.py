"""Whether a change outside the project has left a flow's carried options behind."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from google.api_core.exceptions import Forbidden, NotFound
from google.cloud import bigquery

from bqtools.config.flow import Flow
from bqtools.config.ids import lookups_by_table
from bqtools.config.site import Site
from bqtools.deploy.inputs.carried import carried_by, carriers, with_carried_inputs


def has_new_tables(client: bigquery.Client, flow: Flow) -> bool:
    """Whether an input was made anew since the last deploy: it may be a view now, or partitioned otherwise."""
    if flow.transform and not flow.sql_file:
        return False
    deployed: list[datetime] = []
    for function in carriers(flow.transform_id)[: 1 if flow.transform else 2]:
        with suppress(NotFound, Forbidden):
            deployed.append(client.get_routine(str(function)).modified)
    flow = with_carried_inputs(client, flow)
    for table in (name for name in (*flow.inputs, *flow.lookups) if deployed and not name.endswith("_")):
        with suppress(NotFound, Forbidden):
            if client.get_table(table).created > max(deployed):
                return True
    return False


def drift(site: Site, flow: Flow) -> str | None:
    """What a deploy would find, that no run allows for. Inputs with new names are for the run itself to report."""
    from bqtools.deploy.inputs.discovery import Discovery  # It loads a SQL parser, which is seldom needed here.

    # What runs is the live function, whatever has been done to its file since.
    live = replace(flow, transform=None) if flow.sql_file else flow
    inputs = Discovery(site, flow.region, [live]).inputs(live)
    if inputs is None:
        return None
    known: list[dict[str, Any]] = [flow.execution_options, *carried_by(site.client(flow.region), flow)]
    caveats = " ".join(caveat for each in known for caveat in each.get("caveats", []))
    if new_faults := [fault for fault in inputs.faults if fault not in caveats]:
        return f"Since a change outside the project, {new_faults[0]}."

    def widest(side: str, table: str | None = None) -> int:
        wider = [window for each in known for window in each.get("wider_windows", []) if window["table"] == table]
        return int(max(each.get(side, 0) for each in (*known, *wider)))

    sides = ("lookback_days", "lookahead_days")
    needs = [f"{side}: {getattr(inputs, side)}" for side in sides if getattr(inputs, side) > widest(side)]
    for window in inputs.wider_windows:
        if any(window[side] > widest(side, window["table"]) for side in sides):
            needs.append(f"a wider window on {window['table']}")
    watched = lookups_by_table(*(each.get("lookups", []) for each in known))
    needs += [f"the lookup {each['table']}" for each in inputs.lookups if each["table"] not in watched]
    return (
        f"Since a change outside the project, it needs {' and '.join(needs)}: run `bqtools deploy`." if needs else None
    )
