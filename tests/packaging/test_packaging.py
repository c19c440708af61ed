"""Install bqtools as users do, outside the checkout. These download packages: `pytest -m packaging`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bqtools.library.routines import render_library

pytestmark = pytest.mark.packaging
CHECKOUT = Path(__file__).parents[2]
MODELS = """
  events: {source: analytics_1.events_, ga4_events: {}, destination: ga4.events}
  sessions: {source: ga4.events, ga4_sessions: {}, destination: ga4.sessions}
  landed: {files: {url: inbox/}, actions: [], destination: marts.landed}
"""


def run(*command, cwd, status=0, **environment):
    inherited = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    result = subprocess.run(
        list(map(str, command)), cwd=cwd, env=inherited | environment, capture_output=True, text=True
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stderr if status else result.stdout


def oldest_python(outside):
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for python in filter(None, [*pyenv.glob("versions/3.11*/bin/python"), shutil.which("python3.11")]):
        if subprocess.run([python, "--version"], cwd=outside, capture_output=True).returncode == 0:
            return python
    return pytest.skip("needs python3.11, on PATH or in pyenv")


def install(python, requirement, folder):
    run(python, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/pip", "install", "--no-compile", requirement, cwd=folder)
    return folder / "venv/bin/bqtools"


def render_and_deploy_the_library(bqtools, folder, engine, project):
    arguments = ["--project", project, "--region", "eu"]
    assert f"PROCEDURE `{project}.eu.run_flow`" in run(bqtools, "render", *arguments, cwd=folder)
    run(bqtools, "deploy", *arguments, cwd=folder, BIGQUERY_EMULATOR_HOST=engine.endpoint)
    assert "No changes" in run(bqtools, "deploy", *arguments, cwd=folder, BIGQUERY_EMULATOR_HOST=engine.endpoint)
    return {routine.routine_id for routine in engine.client(project).list_routines("eu")}


def test_the_wheel_alone_works_on_python_3_11(engine, tmp_path):
    python = oldest_python(tmp_path)
    # Built from a copy, so that no stale build folder can add to it.
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT).splitlines():
        if (CHECKOUT / name).is_file():
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, tmp_path / "source" / name)
    run(python, "-m", "venv", "builder", cwd=tmp_path)
    run(tmp_path / "builder/bin/pip", "wheel", "--no-deps", "./source", cwd=tmp_path)
    shutil.rmtree(tmp_path / "source")
    bqtools = install(python, next(tmp_path.glob("bqtools-*.whl")), tmp_path)
    names = {routine.id.name for routine in render_library("from-wheel.eu")}
    assert render_and_deploy_the_library(bqtools, tmp_path, engine, "from-wheel") == names

    local = {"cwd": tmp_path, "BIGQUERY_EMULATOR_HOST": engine.endpoint}
    run(bqtools, "init", "--project", "from-wheel", **local)
    assert "pip install '.[schedule]'" in run(bqtools, "deploy", status=1, **local)
    assert "pip install '.[local]'" in run(bqtools, "local", "serve", status=1, **local)
    assert "pip install '.[local]'" in run(bqtools, "test", status=1, **local)
    file = tmp_path / "bqtools.yaml"
    file.write_text(file.read_text().replace("every 1 hours", "false"))
    for command in ("deploy", "run", "status"):
        assert "revenue" in run(bqtools, command, **local)
    file.write_text(file.read_text() + MODELS)
    assert "ga4.sessions_transform" in run(bqtools, "render", **local)


def test_a_git_url_installs(engine, tmp_path):
    bqtools = install(sys.executable, f"git+{CHECKOUT.as_uri()}", tmp_path)
    assert "run_flow" in render_and_deploy_the_library(bqtools, tmp_path, engine, "from-git")
