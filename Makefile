# Needs only git, make and python3 with pip. Everything else is installed under .venv and .uv.
VENV := .venv
BIN := $(VENV)/bin
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .uv/bin/uv)

export NO_GCE_CHECK := true
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo test test-long test-lowest lint bench pins setup

demo: setup
	$(BIN)/bqtools demo

test: setup
	$(BIN)/pytest -q -n 2 --dist worksteal

test-long: setup
	$(BIN)/pytest -q -n 2 --dist worksteal --long -m 'not packaging'

# Between them, these use every dependency but those of the engine.
LOWEST := .cache/lowest
LOWEST_TESTS := tests/packaging/test_lower_bounds.py tests/cli/test_usage.py tests/config tests/library tests/stores \
	tests/files/test_dates.py tests/files/test_reading.py tests/outputs/test_posting.py \
	tests/cloud/test_answers.py tests/cloud/test_lost_jobs.py tests/cloud/test_retries.py \
	tests/deploy/test_schedule_faults.py tests/deploy/inputs/test_discovery.py tests/deploy/inputs/test_recent.py

test-lowest: setup
	$(UV) venv --quiet --clear --python 3.11 $(LOWEST)
	$(UV) pip compile pyproject.toml --extra files --extra schedule --resolution lowest-direct --python $(LOWEST) \
		--quiet --output-file $(LOWEST)/pins.txt
	$(UV) pip install --quiet --python $(LOWEST) --requirement $(LOWEST)/pins.txt --editable . \
		pytest hypothesis jsonschema 'moto[s3]' flask flask-cors
	$(LOWEST)/bin/pytest -q -m '' -p tests.support.outside_engine --no-type-check $(LOWEST_TESTS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/sqlfluff lint --processes 2 sql_templates

bench: setup
	$(BIN)/python -m tests.benchmarks $(ONLY)

pins: $(filter .uv/%,$(UV))
	$(UV) pip compile pyproject.toml --all-extras --group dev --universal --python-version 3.13 \
		--no-header --no-annotate --quiet --output-file requirements.txt

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml requirements.txt | $(filter .uv/%,$(UV))
	$(UV) venv --quiet --allow-existing --python 3.13 $(VENV)
	$(UV) pip install --quiet --python $(VENV) --compile-bytecode --requirement requirements.txt --editable .
	touch $@

# A private copy: a uv that pip put into another pyenv version is on the PATH but does not run here.
.uv/bin/uv:
	python3 -m venv .uv
	.uv/bin/pip install --quiet uv
