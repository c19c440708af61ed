"""Remove what a deploy had created when BigQuery refused it."""

from collections.abc import Callable, Sequence
from itertools import groupby

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import bigquery

from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.tables import find_table
from bqtools.config.site import Site
from bqtools.deploy.changes import Change
from bqtools.library.own_tables import files_table
from bqtools.sql import ResourceId


def take_back(site: Site, made: Sequence[Change]) -> str:
    """Say what is left of the changes that were made. Once a live flow has changed, it may need any of them."""
    if any(each.kind == "schedule" or (each.action != "create" and not each.is_in_library) for each in made):
        return "What was deployed until then stays. Mend this and deploy again."
    switched = {each.region for each in made if each.action != "create"}
    created = [each for each in made if not (each.is_in_library and each.region in switched)]
    kept: list[str] = []
    # The newest first, so that a dataset is empty when its turn comes.
    for _, group in groupby(reversed(created), key=lambda change: change.kind):
        kept += filter(None, side_by_side(lambda change: None if _remove(site, change) else change.name, group))
    kept += [f"the new version of the library in {site.library(region)}" for region in sorted(switched)]
    return "The deploy has removed what it had created" + (f", except {', '.join(kept)}." if kept else ".")


def _remove(site: Site, change: Change) -> bool:
    """BigQuery refuses to delete a dataset that holds anything."""
    client = site.client(change.region)
    deletions: dict[str, Callable[..., object]] = {
        "routine": client.delete_routine,
        "table": client.delete_table,
        "view": client.delete_table,
        "dataset": client.delete_dataset,
    }
    try:
        if change.kind == "table" and _has_rows(site, client, ResourceId.parse(change.name)):
            return False
        deletions[change.kind](change.name, not_found_ok=True)
    except GoogleAPICallError:
        return False
    return True


def _has_rows(site: Site, client: bigquery.Client, id_: ResourceId) -> bool:
    """A table of landed files is created with one row, its lock."""
    table = find_table(client, id_)
    lock_rows = any(flow.files and id_ == files_table(flow.destination) for flow in site.flows)
    return table is not None and ((table.num_rows or 0) > lock_rows or table.streaming_buffer is not None)
