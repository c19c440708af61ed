"""Find what would stop a flow from working, lose its rows or make it dear. Nothing here writes or reads rows."""

from collections.abc import Iterable, Iterator
from functools import partial

from google.api_core.exceptions import Forbidden, GoogleAPIError
from google.auth.exceptions import GoogleAuthError
from requests import RequestException

from bqtools.cloud.billing import billing_problem
from bqtools.cloud.client import location_of
from bqtools.cloud.dry_runs import dry_run
from bqtools.cloud.explain import NO_BILLING, explain
from bqtools.cloud.parallel import side_by_side
from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.deploy.inputs.discovery import Discovery
from bqtools.deploy.library import format_problem, is_newer, library_writes
from bqtools.deploy.live import LiveDataset
from bqtools.deploy.live_library import LiveLibrary
from bqtools.deploy.planning import plan_project
from bqtools.deploy.schedules import live_schedules, may_hide_schedules
from bqtools.errors import BqtoolsError
from bqtools.operations.doctor.diagnosis import Diagnosis, Remark, error, examine, skipped, warning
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
    diagnoses += examine(site.id, "billing", partial(_billing, site))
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
    """A dry run needs a login, the API and the right to start jobs."""
    try:
        dry_run(site.client(), "SELECT 1")
    except (GoogleAuthError, GoogleAPIError, RequestException) as failure:
        yield error(explain(failure) or str(failure))


def _billing(site: Site) -> Iterator[Remark]:
    if problem := billing_problem(site.client()):
        yield error(problem)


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
    # The check of billing has told of that already.
    yield from (error(problem) for problem in plan.problems if problem not in (plan.unread_schedules, NO_BILLING))
    if plan.unread_schedules:
        yield skipped("The scheduled queries cannot be read, so they are not compared with the project.")
    # An old generation that waits for its removal does no harm.
    if any(not (change.is_in_library and change.action == "delete") for change in plan.changes):
        count = plural(len(plan.changes), "change")
        yield warning(f"What is live differs from the project: `bqtools plan` shows {count} to deploy.")


def _schedules(site: Site, flows: list[Flow]) -> Iterator[Remark]:
    try:
        schedules = live_schedules(site)
    except (Forbidden, BqtoolsError) as failure:
        if not may_hide_schedules(failure):
            raise
        # The runner is not meant to have that right, and needs none to run.
        yield warning(f"Cannot tell whether the scheduled queries exist and succeed. {explain(failure) or failure}")
        return
    running = {table: each.config for each in reversed(schedules) for table in each.marker.destinations}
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
