"""What a flow's outputs lack, by the record of deliveries. No output is contacted."""

import shlex
from datetime import UTC, date, datetime, timedelta

from bqtools.config.flow import Flow
from bqtools.config.site import Site
from bqtools.operations.status.flow_status import Undelivered
from bqtools.operations.status.runs import GRACE
from bqtools.outputs.due import due_dates

# The project does not say when `bqtools deliver` runs, so it is taken to run daily.
_DELIVERY_GAP = timedelta(days=1)


def undelivered(site: Site, flow: Flow, now: datetime | None, max_age: timedelta | None) -> list[Undelivered]:
    """An export follows its run in the same script, so it has no gap to wait for."""
    lacking = []
    for output in flow.outputs:
        is_export = output.method == "export"
        name = f"export to {output.name}" if is_export else output.name
        due = due_dates(site.client(flow.region), flow.library, flow.destination, name, dry_run=True)
        if not due:
            continue
        # A version is the time of the build in microseconds, or 0 for a date that has left the table.
        versions = [int(entry["version"]) for entry in due if int(entry["version"])]
        since = datetime.fromtimestamp(min(versions) / 1e6, UTC) if versions else None
        allowed = GRACE if is_export else max_age or _DELIVERY_GAP + GRACE
        target = ["--target", site.target] if site.target else []
        lacking.append(
            Undelivered(
                output.name,
                dates=[date.fromisoformat(entry["day"]) for entry in due if flow.is_dated],
                since=since,
                is_overdue=bool(now and since and now - since > allowed),
                command=shlex.join(["bqtools", "run" if is_export else "deliver", flow.name, *target]),
            )
        )
    return lacking
