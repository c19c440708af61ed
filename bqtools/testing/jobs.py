"""Find a project's tests."""

import json
import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from bqtools.config.ids import in_project
from bqtools.errors import ConfigError
from bqtools.project import Project
from bqtools.sql import ResourceId
from bqtools.testing.cases import Case, read_case, test_keys, tests_in
from bqtools.testing.results import TestResult
from bqtools.testing.scene import Setting
from bqtools.testing.written import Place, Written, as_text, read_documents
from bqtools.text import nearest

FOLDER = "tests"


@dataclass(frozen=True)
class Job:
    """One test of one flow."""

    case: Case
    flow: str
    setting: Setting


class Finder:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._settings: dict[str, Setting] = {}

    def find(self, flows: Collection[str]) -> Iterator[Job | TestResult]:
        """The tests of these flows. One that cannot be read is a result already, and may be of any flow."""
        for path in self._files():
            name = os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)
            try:
                tests = [test for document in read_documents(path, name) for test in tests_in(document)]
                if not tests:
                    raise Place(name, 1).error("the file holds no test: give it flow, given and expect, or remove it")
            except ConfigError as error:
                yield TestResult(None, None, name, 1, "invalid", errors=[str(error)])
                continue
            for test in tests:
                try:
                    yield from self._jobs(test, flows)
                except ConfigError as error:
                    yield TestResult(None, None, name, test.place.line, "invalid", errors=[str(error)])

    def _files(self) -> list[Path]:
        folder = self._project.folder / FOLDER
        files = (path for path in folder.rglob("*") if path.suffix.lower() in (".yaml", ".yml") and path.is_file())
        return sorted(path for path in files if not any(part[0] == "." for part in path.relative_to(folder).parts))

    def _jobs(self, test: Written, flows: Collection[str]) -> list[Job]:
        keys = test_keys(test)
        pattern = as_text(keys.values["flow"], "the name of a flow")
        try:
            named = [flow.name for flow in self._project.select([pattern]) if not flow.parent or flow.name == pattern]
        except ConfigError as error:
            raise keys.places["flow"].error(str(error)) from error
        if not (chosen := [name for name in named if name in flows]):
            return []
        case = read_case(keys)
        setting = self._setting(case)
        known = sorted({name for flow in self._project.flows for name in flow.context.variables})
        for name in case.variables.keys() - set(known):
            raise keys.places["variables"].error(f"the project has no variable `{name}`. {nearest(name, known)}")
        for flow in (setting.by_name[name] for name in chosen):
            for name in (name for name, value in case.variables.items() if flow.context.variables[name] != value):
                raise keys.places["variables"].error(
                    f"{flow.name} has `{name}` from its for_each entry: remove it here"
                )
        return [Job(case, name, setting) for name in chosen]

    def _setting(self, case: Case) -> Setting:
        key = json.dumps(case.variables, sort_keys=True)
        if key not in self._settings:
            try:
                project = self._project.with_variables(case.variables) if case.variables else self._project
            except ConfigError as error:
                raise case.place.error(f"with the test's variables: {error}") from error
            config = project.config
            moved = {
                str(ResourceId.parse(in_project(written.destination, config.project))): str(flow.destination)
                for flow in project.flows
                if (written := config.flows.get(flow.name))
            }
            self._settings[key] = Setting(project.flows, (config.project, project.id), moved, config.flows)
        return self._settings[key]
