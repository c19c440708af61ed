"""The flows that are not selected, but read a view that the deploy edits.

The view is part of their definition, so what they carry must follow it. Their own SQL and options stay as deployed.
"""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from bqtools.config.flow import Flow
from bqtools.deploy.changes import OPTIONS, Change, Stage, Step, diff
from bqtools.deploy.live import Definition, carried_options
from bqtools.deploy.live_objects import LiveObjects
from bqtools.transform import options_function

_FOUND = (
    "additional_sources",
    "lookups",
    "definitions",
    "lookback_days",
    "lookahead_days",
    "wider_windows",
    "spreads_forward",
    "time_zone",
    "caveats",
    "refresh_daily",
)


def followers(live: LiveObjects, others: Sequence[Flow], edited_views: Collection[str]) -> list[Flow]:
    """Each with its live SQL. `others` have the inputs that they carry."""
    found = []
    for flow in others:
        if any(view in edited_views for view in flow.views) and (function := live.routine(flow.transform_id)):
            transform = flow.transform and replace(flow.transform, sql=function.body.strip())
            found.append(replace(flow, transform=transform, found_options={}))
    return found


def carrying_steps(live: LiveObjects, flow: Flow) -> list[Step]:
    """Write what was found into the options that its live transform carries."""
    routines = flow.routines()
    function = live.routine(routines.options.id) if routines else None
    before = carried_options(Definition.of_resource(function.to_api_repr())) if function else None
    if routines is None or before is None:
        return []
    kept = {key: value for key, value in before.get("execution_options", {}).items() if key not in _FOUND}
    found = {key: value for key, value in flow.execution_options.items() if key in _FOUND}
    after = {**before, "execution_options": kept | found}
    if after == before:
        return []
    routine = options_function(routines.options.id, after, routines.options.description)
    texts = (json.dumps(each, indent=2, sort_keys=True, ensure_ascii=False) for each in (before, after))
    change = Change("update", "routine", str(routine.id), flow.region, flow.name, diff(*texts), "its inputs")
    return [Step(Stage.REPLACE, partial(live.client.query_and_wait, routine.ddl), change, OPTIONS)]
