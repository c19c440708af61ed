"""Keep a dated flow from building its history on a `kind: table` that has never run."""

from bqtools.deploy.draft import Draft
from bqtools.deploy.probe import Probe
from bqtools.library.own_tables import state_table
from bqtools.sql import ResourceId


def check_empty_tables(probe: Probe, draft: Draft) -> None:
    """A `kind: table` is empty until its first run. Dates that are built before that need building again."""
    flow = draft.flow
    for lookup in draft.lookups if flow.is_dated else ():
        for name in (lookup["table"], *lookup.get("reads", [])):
            builder = draft.builders.get(name)
            if builder is None or builder.kind != "table" or not _is_unrefreshed(probe, builder.destination):
                continue
            first = f"`bqtools deploy {builder.name} && bqtools run {builder.name}`"
            may_run_first = flow.schedule is not None and flow.schedule != builder.schedule
            if lookup.get("on_change") == "keep":
                text = f"{name} is empty until {builder.name} has run, and `on_change: keep` would keep the dates"
                say = draft.refuse if may_run_first else draft.note
                say(f"{text} that are built before that. First run {first}.")
            elif may_run_first:
                draft.note(
                    f"its schedule may run before that of {builder.name} has filled {name}. Its dates are then built "
                    f"twice. To save that, first run {first}."
                )


def _is_unrefreshed(probe: Probe, id_: ResourceId) -> bool:
    table = probe.live.table(id_)
    return table is None or not (table.num_rows or probe.live.table(state_table(id_)))
