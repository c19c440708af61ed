"""Plan the project's scheduled queries, through the Data Transfer API."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any

from google.api_core.exceptions import BadRequest, Forbidden, MethodNotImplemented, NotFound
from pydantic import BaseModel, ValidationError

from bqtools.cloud.explain import explain, is_api_disabled, lacks_billing, message_of
from bqtools.cloud.parallel import side_by_side
from bqtools.cloud.transfers import ScheduledQueries
from bqtools.config.flow import Flow
from bqtools.config.schedule import OFF_THE_HOUR
from bqtools.config.site import Site
from bqtools.deploy.changes import Change, Plan, Stage, Step, diff
from bqtools.deploy.identity import Identity
from bqtools.deploy.schedule_script import Chain, chains
from bqtools.errors import BqtoolsError

if TYPE_CHECKING:
    from google.cloud.bigquery_datatransfer import TransferConfig

_MARK = "-- Managed by bqtools; a deploy undoes edits. "
_NO_SCHEDULES = (BqtoolsError, BadRequest, Forbidden, NotFound, MethodNotImplemented)


class Marker(BaseModel):
    """The first line of a scheduled query. The API has no labels, so this says whose query it is."""

    format: int = 1
    display_name: str
    """A copy made in the console has another name, and belongs to whoever made it."""
    project: str | None
    target: str
    origin: str | None
    """For a project with no `name`: a digest of the machine and path of the file that made the query."""
    service_account: str | None
    destinations: list[str]


@dataclass(frozen=True)
class LiveSchedule:
    region: str
    config: "TransferConfig"
    marker: Marker


def _marked(client: ScheduledQueries, site: Site, region: str) -> list[LiveSchedule]:
    """Every scheduled query in a region that some bqtools project made."""
    found = []
    for config in client.under(f"projects/{site.id}/locations/{region}"):
        line = str((config.params or {}).get("query", "")).partition("\n")[0]
        try:
            marker = Marker.model_validate_json(line.removeprefix(_MARK))
        except ValidationError:
            continue
        if marker.display_name == config.display_name:
            found.append(LiveSchedule(region, config, marker))
    return found


def _by_owner(marked: list[LiveSchedule], site: Site) -> tuple[list[LiveSchedule], list[LiveSchedule]]:
    """Those of this project and target, and the others."""
    identity, tables = asdict(Identity.of(site)), {str(flow.destination) for flow in site.flows}

    def is_ours(marker: Marker) -> bool:
        if not tables.isdisjoint(marker.destinations):
            return marker.project in (None, identity["project"])
        return bool(marker.project or marker.origin) and marker.model_dump(include=set(identity)) == identity

    return [live for live in marked if is_ours(live.marker)], [live for live in marked if not is_ours(live.marker)]


def _all_marked(client: ScheduledQueries, site: Site) -> list[LiveSchedule]:
    return [live for found in side_by_side(partial(_marked, client, site), site.regions) for live in found]


def live_schedules(site: Site) -> list[LiveSchedule]:
    """The scheduled queries that this project and target made."""
    return _by_owner(_all_marked(ScheduledQueries(site.connection.transfers()), site), site)[0]


def scheduled_tables(site: Site) -> set[str]:
    """Those that the queries of this project and target run now."""
    try:
        return {table for live in live_schedules(site) for table in live.marker.destinations}
    except _NO_SCHEDULES:
        return set()


def plan_schedules(site: Site, flows: Sequence[Flow], *, pause: bool = False) -> Plan:
    """With only some of the flows, touch only the chains that lie wholly among them."""
    wanted = chains(site.flows)
    try:
        client = ScheduledQueries(site.connection.transfers())
        marked = _all_marked(client, site)
    except _NO_SCHEDULES as error:
        return _without_schedules(error, is_needed=bool(wanted))
    plan = Plan()
    ours, others = _by_owner(marked, site)
    selected = {str(flow.destination) for flow in flows}
    known = {str(flow.destination) for flow in site.flows}
    # The tables that this project's queries run now, and those that they will run.
    running = {table for live in ours for table in live.marker.destinations}
    staying: set[str] = set()
    unmatched = dict(enumerate(ours))
    queries: dict[tuple[str, str], list[int]] = {}
    for number, each in unmatched.items():
        for table in each.marker.destinations:
            queries.setdefault((each.region, table), []).append(number)
    for chain in wanted:
        destinations = {str(flow.destination) for flow in chain.flows}
        numbers = [n for table in destinations for n in queries.get((chain.region, table), ()) if n in unmatched]
        live = unmatched.pop(min(numbers)) if numbers else None
        steps, current = _steps(client, site, chain, live, pause), set(live.marker.destinations if live else ())
        is_whole = destinations | (known & current) <= selected
        staying |= destinations if is_whole else current
        if is_whole:
            plan.steps += steps
        elif steps and destinations & selected:
            plan.notes.append(f"The schedule of {chain.title} stays as it is until its whole chain is deployed.")
    if selected == known:
        plan.steps += [_removal(client, live) for live in unmatched.values()]
    else:
        staying |= {table for live in unmatched.values() for table in live.marker.destinations}
    plan.problems += _rivals(others, site.flows)
    dropped = running - staying
    plan.notes += [
        f"{flow.name}: it loses its schedule: a scheduled query runs it now, and none will. Unless you mean that, give "
        "it a `schedule`."
        for flow in site.flows
        if str(flow.destination) in dropped and flow.is_run and not flow.parent
    ]
    plan.notes += _strays(others, site)
    return plan


def _without_schedules(error: Exception, *, is_needed: bool) -> Plan:
    """A project that schedules nothing needs neither the extra, nor the API, nor a role in it."""
    if not (is_needed or may_hide_schedules(error)):
        return Plan()
    if isinstance(error, Forbidden) and not may_hide_schedules(error):
        raise error
    why = f"Cannot read the scheduled queries. {(explain(error) or str(error)).rstrip('.')}."
    if is_needed:
        return Plan(problems=[why], unread_schedules=why)
    return Plan(notes=[f"{why} If a flow has had a schedule, it may still run on it."], unread_schedules=why)


def may_hide_schedules(error: Exception) -> bool:
    """Whether scheduled queries may be running though we cannot list them. Where the service is off, none is."""
    if isinstance(error, Forbidden):
        return not (is_api_disabled(error) or lacks_billing(error))
    return isinstance(error, BqtoolsError | BadRequest)


def _rivals(others: list[LiveSchedule], flows: Sequence[Flow]) -> list[str]:
    """Whether this project schedules the table or not."""
    builders = {str(flow.destination): flow.name for flow in flows}
    return [
        f"The scheduled query “{live.config.display_name}” of another project already builds the table of "
        f"{', '.join(names)}: delete it, or set `name: {live.marker.project}` if that is this project."
        for live in others
        if (names := [builders[table] for table in live.marker.destinations if table in builders])
    ]


def _strays(others: list[LiveSchedule], site: Site) -> list[str]:
    datasets = {flow.destination.dataset_id for flow in site.flows}
    return [
        f"The scheduled query “{live.config.display_name}” is left alone: a project file with no `name` made it "
        "elsewhere. If it is this project's, delete it in the console, and set `name`."
        for live in others
        if not live.marker.project and datasets & {table.rpartition(".")[0] for table in live.marker.destinations}
    ]


def _fields(site: Site, chain: Chain, live: LiveSchedule | None, pause: bool) -> dict[str, Any]:
    identity, schedule = asdict(Identity.of(site)), chain.schedule
    if live and identity["origin"]:
        identity["origin"] = live.marker.origin
    name = " ".join(filter(None, ["bqtools", site.config.name, site.target])) + f": {chain.title}"
    destinations = [str(flow.destination) for flow in chain.flows]
    marker = Marker(display_name=name, service_account=schedule.service_account, destinations=destinations, **identity)
    # There is no destination dataset: with one, every run of a script fails.
    return {
        "display_name": name,
        "schedule": schedule.when,
        "disabled": schedule.paused or pause,
        "notification_pubsub_topic": schedule.pubsub_topic or "",
        "email_preferences": {"enable_failure_email": schedule.failure_email},
        "params": {"query": f"{_MARK}{marker.model_dump_json()}\n{chain.script()}"},
    }


def _live_fields(config: "TransferConfig") -> dict[str, Any]:
    return {
        **{key: getattr(config, key) for key in ("display_name", "schedule", "disabled", "notification_pubsub_topic")},
        "email_preferences": {"enable_failure_email": config.email_preferences.enable_failure_email},
        "params": dict(config.params),
    }


def _text(fields: dict[str, Any]) -> str:
    return "\n".join([*(f"{k}: {v}" for k, v in fields.items() if k != "params"), fields["params"]["query"]])


def _steps(client: ScheduledQueries, site: Site, chain: Chain, live: LiveSchedule | None, pause: bool) -> list[Step]:
    fields, account = _fields(site, chain, live, pause), chain.schedule.service_account
    name, detail = fields["display_name"], chain.schedule.when + (", paused" if fields["disabled"] else "")
    request = {"transfer_config": {**fields, "data_source_id": "scheduled_query"}, "service_account_name": account}
    # The API cannot take a service account off a query, so such a query is made anew.
    if live is None or (live.marker.service_account and not account):
        request["parent"] = f"projects/{site.id}/locations/{chain.region}"
        create = partial(_send, client.create, request, chain)
        steps = [Step(Stage.SCHEDULE, create, Change("create", "schedule", name, chain.region, detail=detail))]
        return [*steps, _removal(client, live)] if live else steps
    current = _live_fields(live.config)
    mask = [key for key in fields if fields[key] != current[key]]
    start = live.config.schedule_options.start_time
    if "schedule" in mask or (start and start.minute == 0 and not chain.schedule.is_anchored):
        mask.append("schedule_options")
    if account != live.marker.service_account:
        mask.append("service_account_name")
    else:
        del request["service_account_name"]
    request |= {"transfer_config": {**fields, "name": live.config.name}, "update_mask": {"paths": mask}}
    change = Change("update", "schedule", name, chain.region, diff=diff(_text(current), _text(fields)), detail=detail)
    return [Step(Stage.SCHEDULE, partial(_send, client.update, request, chain), change)] if mask else []


def _send(method: Any, request: dict[str, Any], chain: Chain) -> None:
    if not chain.schedule.is_anchored:
        # An interval counts from its start time: the next one, at least a minute away, that is off the hour.
        soon = datetime.now(UTC).replace(second=0, microsecond=0) + timedelta(minutes=2)
        start = soon + timedelta(minutes=(OFF_THE_HOUR - soon.minute) % 30)
        request["transfer_config"]["schedule_options"] = {"start_time": start}
    try:
        method(request)
    except (BadRequest, Forbidden) as error:
        if chain.schedule.pubsub_topic and re.search(r"(?i)pub/?sub|topic", message_of(error)):
            raise BqtoolsError(
                f"The schedule of {chain.title} cannot notify {chain.schedule.pubsub_topic}: the topic must exist, and "
                f"the deployer needs pubsub.topics.getIamPolicy and setIamPolicy on it. ({message_of(error)})"
            ) from error
        if "version_info" not in str(error):
            raise
        raise BqtoolsError(
            f"The Data Transfer Service holds no credentials of yours to run {chain.title} with: "
            "give its schedule a `service_account`."
        ) from error


def _removal(client: ScheduledQueries, live: LiveSchedule) -> Step:
    change = Change("delete", "schedule", live.config.display_name, live.region)
    return Step(Stage.REMOVE, partial(client.delete, live.config.name), change)
