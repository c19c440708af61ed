"""The entry point."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace

from bqtools.config.flow import Flow
from bqtools.errors import ConfigError
from bqtools.project import Project
from bqtools.testing.jobs import FOLDER, Finder, Job
from bqtools.testing.results import TestResult


def run_tests(
    project: Project,
    flows: Sequence[Flow] | None = None,
    *,
    live: bool | None = None,
    on_result: Callable[[TestResult], object] | None = None,
) -> list[TestResult]:
    """Run the yaml tests of these flows, by default of all, on an engine of their own. A failure is not raised.

    `live` reads the column types of the project's real tables. By default that is done only if they are on an emulator.
    """
    names = [flow.name for flow in (project.flows if flows is None else flows)]
    found = list(Finder(project).find(set(names)))
    if not found:
        which = "" if len(names) == len(project.flows) else f" of {', '.join(names)}"
        raise ConfigError(
            f"There is no test{which} in {project.folder / FOLDER}: docs/unit-tests.md shows how to write one."
        )
    results = []
    with closing(_results(project, [each for each in found if isinstance(each, Job)], live)) as ran:
        for each in found:
            results.append(next(ran) if isinstance(each, Job) else each)
            if on_result:
                on_result(results[-1])
    return results


def _results(project: Project, jobs: Sequence[Job], live: bool | None) -> Generator[TestResult, None, None]:
    from bqtools.testing.session import run_jobs

    is_live = bool(project.connection.endpoint) if live is None else live
    yield from run_jobs(jobs, replace(project.connection) if is_live else None)
