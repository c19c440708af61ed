# Needs only git, make and python3 with pip. Everything else is installed under .venv and .uv.
VENV := .venv
BIN := $(VENV)/bin
UV := $(shell uv --version >/dev/null 2>&1 && echo uv || echo .uv/bin/uv)

export NO_GCE_CHECK := true
export AWS_EC2_METADATA_DISABLED := true

.PHONY: demo test test-long lint bench pins setup

demo: setup
	$(BIN)/bqtools demo

test: setup
	$(BIN)/pytest -q -n 2 --dist worksteal

test-long: setup
	$(BIN)/pytest -q -n 2 --dist worksteal --long -m 'not packaging'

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
