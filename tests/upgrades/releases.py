"""Earlier releases, taken from git and run as their users ran them."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

# One release for each stored format, with its commit.
RELEASES = {
    "0.1.0": "c4cb48a",
}
# Format 2 was in no release, but may have been deployed from the repository.
UNRELEASED = {"0.2.0": "96efcb4"}
CHECKOUT = Path(__file__).parents[2]


class Release:
    """Its command line, in a process of its own. BIGQUERY_EMULATOR_HOST is inherited."""

    def __init__(self, version, folder):
        commit = (RELEASES | UNRELEASED)[version]
        archive = subprocess.run(
            ["git", "archive", commit, "bqtools", "sql_templates"], cwd=CHECKOUT, capture_output=True
        )
        if archive.returncode:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"needs the git history back to {commit}: {archive.stderr.decode().strip()}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
        (folder / "sql_templates").rename(folder / "bqtools" / "sql_templates")
        self.folder = folder
        assert self("--version").split()[-1] == version

    def __call__(self, *arguments, status=0):
        command = [sys.executable, "-m", "bqtools", *map(str, arguments)]
        result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr
