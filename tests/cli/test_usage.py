import subprocess
import sys

import pytest

from bqtools.cli import COMMANDS


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["deploy", "--region", "eu"], "both --project and --region"),
        (["render", "--project", "Acme Data", "--region", "eu"], "not a Google Cloud project id"),
        (["render", "--project", "acme-data", "--region", "europe"], "not a BigQuery location"),
        (["render", "--file", "nowhere.yaml"], "There is no nowhere.yaml"),
        (["render", "--var", "x"], "KEY=VALUE"),
        (["deplyo"], "Did you mean 'deploy'"),
    ],
)
def test_bad_usage_exits_with_2(cli, arguments, words):
    assert words in cli(*arguments, status=2).stderr


def test_help_imports_nothing_heavy():
    script = f"""
import sys
from bqtools.cli import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    main([*command, "--help"], standalone_mode=False)
sys.exit(" ".join({{"google.auth", "pydantic", "jinja2", "rich", "duckdb"}} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Usage:") == len(COMMANDS) + 1
