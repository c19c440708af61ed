"""Make a table function that is given by id carry the inputs that were found in it."""

import json
from dataclasses import replace
from datetime import datetime
from functools import partial

from bqtools.config.flow import Flow
from bqtools.deploy.changes import Change, Stage, Step, diff
from bqtools.deploy.inputs.carried import carriers, execution_options_in
from bqtools.deploy.inputs.discovery import Discovery
from bqtools.library.ownership import marked
from bqtools.sql import ResourceId
from bqtools.transform import options_function


class Carrier:
    """`<function>_options`, or `<function>_found_options` if the first is someone else's."""

    def __init__(self, discovery: Discovery, flow: Flow) -> None:
        self._client, self._flow = discovery.client, flow
        self._description = marked(f"The inputs that bqtools found in {flow.transform_id}.")
        first, second = carriers(flow.transform_id)
        live = {id_: function for id_ in (first, second) if (function := discovery.catalog.function(id_))}
        self._ours = {id_: function for id_, function in live.items() if function.description == self._description}
        is_taken = first in live or discovery.deploys(flow.transform_id)
        self._id = second if is_taken and first not in self._ours else first

    @property
    def written_at(self) -> datetime | None:
        return next((function.modified for function in self._ours.values()), None)

    def steps(self) -> list[Step]:
        found, live = self._flow.found_options, self._ours.get(self._id)
        steps = [self._removal(id_) for id_ in self._ours if id_ != self._id or not found]
        before = execution_options_in(live.sql) if live else None
        if not found or before == found:
            return steps
        change = Change("create", "routine", str(self._id), self._flow.region, self._flow.name)
        if live:
            texts = (json.dumps(each, indent=2, sort_keys=True, ensure_ascii=False) for each in (before, found))
            change = replace(change, action="update", diff=diff(*texts))
        routine = options_function(self._id, {"execution_options": found}, self._description)
        return [*steps, Step(Stage.REPLACE, partial(self._client.query_and_wait, routine.ddl), change)]

    def _removal(self, function: ResourceId) -> Step:
        change = Change("delete", "routine", str(function), self._flow.region, self._flow.name)
        return Step(Stage.REMOVE, partial(self._client.delete_routine, str(function), not_found_ok=True), change)
