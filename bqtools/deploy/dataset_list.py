"""The datasets to which a project and target have deployed.

A function beside the library lists them, so that a plan still looks into a dataset that the last flow has left.
"""

from collections.abc import Iterable
from contextlib import suppress

from google.api_core.exceptions import Forbidden
from google.cloud import bigquery

from bqtools.deploy.changes import Stage, Step
from bqtools.deploy.identity import Identity, digest
from bqtools.deploy.live import LiveDataset, carried_options
from bqtools.library.own_tables import PREFIX
from bqtools.library.ownership import marked
from bqtools.sql import ResourceId
from bqtools.transform import options_function


class DatasetList:
    def __init__(self, library: LiveDataset, identity: Identity) -> None:
        """Projects with no name share one, or each checkout would add its own."""
        whose = f"{identity.project or 'a project with no name'} {identity.target}".strip()
        self._id = ResourceId.parse(f"{library.id}.{PREFIX}datasets_{digest(whose)}")
        self._description = marked(f"The datasets of {whose}.")
        function = library.routines.get(self._id.name)
        self.datasets: set[str] = set(((function and carried_options(function)) or {}).get("datasets", []))

    def steps(self, client: bigquery.Client, datasets: Iterable[str]) -> list[Step]:
        """Make it list these. That is no change to a flow, so a plan does not show it."""
        wanted = set(datasets)

        def write() -> None:
            # An account that may not change the library can still deploy flows.
            with suppress(Forbidden):
                if wanted:
                    record = {"datasets": sorted(wanted)}
                    client.query_and_wait(options_function(self._id, record, self._description).ddl)
                else:
                    client.delete_routine(str(self._id), not_found_ok=True)

        return [] if wanted == self.datasets else [Step(Stage.RECORD, write)]
