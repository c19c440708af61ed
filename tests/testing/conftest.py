"""A project folder whose yaml tests run on the suite's engine, where ZetaSQL sees their SQL."""

import secrets
from textwrap import dedent

import pytest

from bqtools import Project
from bqtools.testing import run_tests, session


class Folder:
    def __init__(self, path):
        self.path, self.project_id = path, f"unit-{secrets.token_hex(4)}"

    def write(self, name, text):
        (self.path / name).parent.mkdir(exist_ok=True)
        (self.path / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")

    def flows(self, text, **sql):
        """`text` is all of the project file but its project and regions. Each keyword is a SQL file."""
        self.write("bqtools.yaml", f"project: {self.project_id}\nregions: [eu]\n{dedent(text)}")
        for name, select in sql.items():
            self.write(f"{name}.sql", select)

    def flow(self, sql, source="raw.t", more=""):
        """A project with the one flow `f`."""
        self.flows(f"flows: {{f: {{source: {source}, transform: f.sql, destination: marts.f, {more}}}}}", f=sql)

    def run(self, text, live=False, **settings):
        self.write("tests/t.yaml", text)
        return run_tests(Project.load(self.path, **settings), live=live)

    def one(self, text, **settings):
        [result] = self.run(text, **settings)
        return result

    def passes(self, text, **settings):
        results = self.run(text, **settings)
        assert all(result.passed for result in results), "\n".join(map(str, results))
        return results

    def refuses(self, text):
        result = self.one(text)
        assert result.status == "invalid", result
        return result.errors[0]


@pytest.fixture
def folder(request, engine, tmp_path, monkeypatch):
    if request.config.getoption("type_check"):
        request.getfixturevalue("type_check")
    monkeypatch.setattr(engine.meter, "prices_jobs", False)
    monkeypatch.chdir(tmp_path)
    folder = Folder(tmp_path)

    def on_this_engine(jobs, connection):
        results = list(session.run_on(engine, jobs, connection))
        with engine.client(folder.project_id) as client:
            for dataset in client.list_datasets():
                client.delete_dataset(dataset, delete_contents=True)
        yield from results

    monkeypatch.setattr(session, "run_jobs", on_this_engine)
    return folder
