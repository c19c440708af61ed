"""Plan the library's routines in one regional dataset."""

import re
from functools import partial

from google.cloud import bigquery

from bqtools.deploy.changes import Plan, Stage, Step
from bqtools.deploy.live import VERSION_LINE, LiveDataset
from bqtools.library.routines import render_library
from bqtools.version import __version__


def version_numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)[:3]]


def versions(dataset: LiveDataset) -> dict[str, str]:
    """The library's own routines in a dataset, each with the release that last wrote it."""
    signed = {name: VERSION_LINE.search(routine.description) for name, routine in dataset.routines.items()}
    return {name: match[1] for name, match in signed.items() if match}


def live_version(dataset: LiveDataset) -> str | None:
    """The newest release that wrote a routine here."""
    return max(versions(dataset).values(), key=version_numbers, default=None)


def plan_library(client: bigquery.Client, dataset: LiveDataset, region: str) -> Plan:
    plan = dataset.plan_existence(client, region, "set a `dataset_prefix`, so that the library gets another name")
    routines, ours, version = render_library(dataset.id), versions(dataset), live_version(dataset)
    names = {routine.id.name for routine in routines}
    if version and version_numbers(version) > version_numbers(__version__):
        plan.problems.append(
            f"The library in {dataset.id} is from bqtools {version}, and this is {__version__}: "
            "upgrade bqtools, or set a `dataset_prefix` to deploy beside it."
        )
    if not ours and (taken := sorted(names & dataset.routines.keys())):
        plan.problems.append(
            f"{dataset.id} holds routines that bqtools did not make and would replace ({', '.join(taken)}): "
            "remove them, or set a `dataset_prefix`."
        )
    if plan.problems:
        return plan
    waves: dict[str, int] = {}
    for routine in routines:
        if change := dataset.change_for(routine, region):
            waves[change.name] = wave = 1 + max(
                (n for id_, n in waves.items() if f"`{id_}`(" in routine.ddl), default=0
            )
            plan.steps.append(Step(Stage.LIBRARY, partial(client.query_and_wait, routine.ddl), change, wave))
    plan.steps += [dataset.removal(client, name, region) for name in sorted(ours.keys() - names)]
    return plan
