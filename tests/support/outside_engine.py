"""A pytest plugin for an environment that cannot hold the engine: it runs the one in `.venv` as another process.

The tests cannot set that engine's clock, and one that would observe it is skipped.
"""

import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import bqtools.local
from bqtools.local.engine import HOST, Engine

PROGRAM = Path(__file__).parents[2] / ".venv/bin/bqtools"
_NEEDS_ENGINE = "needs the engine in this process"


class OutsideEngine(Engine):
    meter = SimpleNamespace(prices_jobs=True, record=lambda: pytest.skip(_NEEDS_ENGINE))

    def __enter__(self):
        with self._listen():
            pass  # That has found a free port.
        command = [PROGRAM, "local", "serve", "--port", str(self.port)]
        process = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
        self._stack.callback(process.terminate)
        while process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return self
            time.sleep(0.1)
        raise RuntimeError(f"{PROGRAM} did not start the engine: run `make setup`.")


def pytest_configure():
    bqtools.local.Engine = OutsideEngine


def pytest_runtest_setup(item):
    if "observe" in item.fixturenames:
        pytest.skip(_NEEDS_ENGINE)
