"""Find what would stop a flow from working, lose its rows or make it dear. Nothing here writes or reads rows."""

from collections.abc import Iterable, Iterator
from functools import partial

from google.api_core.exceptions import GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from google.cloud import bigquery
from requests import RequestException

from bqtools.cloud.client import location_of
from bqtools.cloud.explain import explain
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.inputs.discovery import Discovery
from bqtools.deploy.library import format_problem, is_newer, library_writes
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_library import LiveLibrary
from bqtools.deploy.planning import plan_project
from bqtools.deploy.schedules import live_schedules
from bqtools.operations.doctor.diagnosis import Diagnosis, Remark, error, examine, warning
from bqtools.operations.doctor.flows import examine_flow
from bqtools.text import plural
from bqtools.version import __version__

__all__ = ["Diagnosis", "diagnose"]


def diagnose(site: Site, flows: Iterable[Flow]) -> list[Diagnosis]:
    """The result of every check, passed ones too. Without working credentials there is only the first."""
    flows = list(flows)
    diagnoses = examine(site.id, "credentials", partial(_credentials, site))
    if diagnoses[0].level == "error":
        return diagnoses
    for region in site.regions:
        diagnoses += examine(site.id, f"library in {region}", partial(_library, site, region))
    diagnoses += examine(site.id, "deployment", partial(_deployment, site, flows))
    if any(flow.schedule for flow in flows):
        diagnoses += examine(site.id, "schedules", partial(_schedules, site, flows))
    discoveries = {region: Discovery(site, region) for region in site.regions}
    for found in side_by_side(lambda flow: examine_flow(site, discoveries[flow.region], flow), flows):
        diagnoses += found
    return diagnoses


def _credentials(site: Site) -> Iterator[Remark]:
    """A dry run needs a login, the API and the right to start jobs. It is not retried, so that it fails quickly."""
    try:
        config = bigquery.QueryJobConfig(dry_run=True)
        site.client().query("SELECT 1", job_config=config, retry=None, timeout=30)
    except (GoogleAuthError, GoogleAPIError, RequestException) as failure:
        yield error(explain(failure) or str(failure))


def _library(site: Site, region: str) -> Iterator[Remark]:
    dataset = LiveDataset.read(site.client(region), site.library(region))
    library = LiveLibrary(dataset)
    version = library.version
    where = f"The library in {dataset.id} is from bqtools {version}"
    if dataset.location and location_of(dataset.location) != location_of(region):
        yield error(f"{dataset.id} is in {dataset.location}, not {location_of(region)}: set a `dataset_prefix`.")
    elif version is None:
        yield error(f"There is no library in {dataset.id}: run `bqtools deploy`.")
    elif problem := format_problem(library):
        yield error(problem)
    elif version == __version__ or not library_writes(library, region):
        return  # A deploy skips unchanged routines, so another version number alone means nothing.
    elif is_newer(version):
        yield error(f"{where}, newer than this {__version__}: upgrade bqtools, or go back with `bqtools deploy`.")
    else:
        yield error(f"{where}, older than this {__version__}: run `bqtools deploy`.")


def _deployment(site: Site, flows: list[Flow]) -> Iterator[Remark]:
    plan = plan_project(site, flows, check_unchanged=False, pause=False)
    yield from map(error, plan.problems)
    # An old generation that waits for its removal does no harm.
    if any(not (change.is_in_library and change.action == "delete") for change in plan.changes):
        count = plural(len(plan.changes), "change")
        yield warning(f"What is live differs from the project: `bqtools plan` shows {count} to deploy.")


def _schedules(site: Site, flows: list[Flow]) -> Iterator[Remark]:
    running = {table: each.config for each in reversed(live_schedules(site)) for table in each.marker.destinations}
    for flow in flows:
        live = running.get(str(flow.destination))
        if flow.schedule is None or flow.parent or not flow.is_run:
            continue
        if live is None:
            yield error(f"No scheduled query runs {flow.name}: run `bqtools deploy`.")
        elif live.disabled:
            yield warning(f"The scheduled query “{live.display_name}” is paused.")
        elif live.state.name == "FAILED":
            yield error(f"The last run of “{live.display_name}” failed: see `bqtools status`, or its run history.")
        elif not flow.schedule.service_account:
            yield warning(f"“{live.display_name}” runs as a person and stops when they leave: set `service_account`.")
