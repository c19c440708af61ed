"""The files under deploy/, checked by the programs that will read them. docs/testing.md says how to install those."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

DEPLOY = Path(__file__).parents[2] / "deploy"


def program(name):
    return Path(shutil.which(name) or pytest.skip(f"{name} is not installed"))


def check(*command, cwd):
    # Terraform would otherwise ask its maker whether there is a newer version.
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | {"CHECKPOINT_DISABLE": "1"}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_actionlint_accepts_the_workflow():
    check(program("actionlint"), "github/bqtools.yml", cwd=DEPLOY)


def test_terraform_plans_least_privilege_against_the_providers_schema(tmp_path):
    terraform = program("terraform")
    plugins = terraform.resolve().parents[1] / "plugins"
    if not any(plugins.rglob("terraform-provider-google*")):
        pytest.skip("the Google provider is not installed beside terraform")
    module = shutil.copytree(DEPLOY / "terraform", tmp_path / "module")
    shutil.copy(Path(__file__).with_name("access.tftest.hcl"), module)
    check(terraform, "fmt", "-check", "-diff", cwd=module)
    check(terraform, "init", "-backend=false", f"-plugin-dir={plugins}", cwd=module)
    assert "1 passed, 0 failed" in check(terraform, "test", "-no-color", "-var-file=example.tfvars", cwd=module)
