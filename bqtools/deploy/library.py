"""Plan the library's routines in one regional dataset: add a generation, switch to it, and remove old ones."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from google.cloud import bigquery

from bqtools.deploy.changes import Change, Plan, Stage, Step
from bqtools.deploy.live_library import LiveLibrary
from bqtools.deploy.plain_names import frozen_functions, frozen_notes
from bqtools.library.own_tables import STORED_FORMAT
from bqtools.library.routines import CONTENT_NAME, MANIFEST, render_library
from bqtools.sql.routine import Routine
from bqtools.version import __version__


def version_numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def is_newer(version: str) -> bool:
    return version_numbers(version) > version_numbers(__version__)


def format_problem(library: LiveLibrary) -> str | None:
    """Any version can replace another, unless it could not read what the other has stored."""
    if library.stored_format <= STORED_FORMAT:
        return None
    return (
        f"The library in {library.dataset.id} is from bqtools {library.version} and stores format "
        f"{library.stored_format}, but this is {__version__}, which reads up to format {STORED_FORMAT}: "
        "upgrade bqtools, or set a `dataset_prefix` to deploy beside it for other tables."
    )


def library_writes(library: LiveLibrary, region: str) -> dict[Routine, Change]:
    """The routines that a deploy would write, in order."""
    frozen = frozen_functions(library)
    routines = [routine for routine in render_library(library.dataset.id) if routine.id.name not in frozen]
    return {routine: change for routine in routines if (change := library.dataset.change_for(routine, region))}


def plan_library(client: bigquery.Client, library: LiveLibrary, region: str) -> Plan:
    dataset = library.dataset
    plan = dataset.plan_existence(client, region, "set a `dataset_prefix`, so that the library gets another name")
    wanted = {routine.id.name for routine in render_library(dataset.id)}
    if problem := format_problem(library):
        plan.problems.append(problem)
    if not library.signatures and (taken := sorted(wanted & dataset.routines.keys())):
        plan.problems.append(
            f"{dataset.id} holds routines that bqtools did not make and would replace ({', '.join(taken)}): "
            "remove them, or set a `dataset_prefix`."
        )
    if plan.problems:
        return plan
    writes = library_writes(library, region)
    if writes and library.version and is_newer(library.version):
        plan.notes.append(f"The library in {dataset.id} goes back from bqtools {library.version} to {__version__}.")
    if writes:
        plan.notes += frozen_notes(library)
    plan.steps += _write_steps(client, writes)
    obsolete = [*_withdrawn(library, wanted), *_expired(client, library, wanted)]
    plan.steps += [dataset.removal(client, name, region) for name in sorted(obsolete)]
    return plan


def _write_steps(client: bigquery.Client, writes: dict[Routine, Change]) -> list[Step]:
    steps = []
    waves: dict[str, int] = {}
    for routine, change in writes.items():
        name, write = routine.id.name, partial(client.query_and_wait, routine.ddl)
        if CONTENT_NAME.fullmatch(name):
            callees = CONTENT_NAME.findall(routine.ddl)
            waves[name] = 1 + max(waves.get(callee, 0) for callee in callees)
            steps.append(Step(Stage.LIBRARY, write, change, waves[name]))
        elif name == MANIFEST:
            steps.append(Step(Stage.RECORD, write, replace(change, diff="")))
        else:
            # run_flow goes last: by the time that it stores a new format, the other routines can read it.
            steps.append(Step(Stage.SWITCH, write, change, wave=1 if name == "run_flow" else 0))
    return steps


def _withdrawn(library: LiveLibrary, wanted: set[str]) -> list[str]:
    """Public routines that this version no longer has. One that a newer version added may be in use, and stays."""
    unwanted = library.entry_points.keys() - wanted - frozen_functions(library)
    return [name for name in unwanted if not is_newer(library.signatures[name].version)]


def _expired(client: bigquery.Client, library: LiveLibrary, wanted: set[str]) -> list[str]:
    """Internal routines of other generations that no run can still be using."""
    superseded = library.superseded(kept=frozen_functions(library))
    ends = {name: end for name, end in superseded.items() if name not in wanted and end < datetime.now(UTC)}
    if not ends:
        return []
    # This machine's clock may be ahead, so BigQuery's has the last word. The query is free.
    [[now]] = client.query_and_wait("SELECT CURRENT_TIMESTAMP()")
    return [name for name, end in ends.items() if end < now]
