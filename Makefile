PYTHON ?= python3
BIN := .venv/bin
SWEEP := $(BIN)/sweep
ARGS ?=

.DEFAULT_GOAL := help
.PHONY: help install install-sweep sweep test lint lock

help: ## list the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sort | awk -F ':.*## ' '{ printf "%-18s%s\n", $$1, $$2 }'

install: .venv/.installed ## make .venv/bin/sweep, with the tools for working on it
install-sweep: .venv/.sweep-installed ## make .venv/bin/sweep, with only what sweeping needs

.venv/.installed: requirements/dev.txt
.venv/.installed: LOCK = requirements/dev.txt
.venv/.sweep-installed: requirements/sweep.txt
.venv/.sweep-installed: LOCK = requirements/sweep.txt

.venv/.installed .venv/.sweep-installed: pyproject.toml requirements/installer.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=/path/to/python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/pip install --quiet --require-hashes -r requirements/installer.txt
	$(BIN)/uv pip install --quiet --python $(BIN)/python --require-hashes -r $(LOCK)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@ .venv/.sweep-installed

sweep: install-sweep ## sweep every gateway; write results/latest and MATRIX.md (ARGS adds flags)
	$(SWEEP) run --out results/latest --matrix MATRIX.md $(ARGS)

test: install ## run the tests (ARGS goes to pytest)
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: install ## ruff on all code, mypy and the import rules on the source
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate

lock: ## lock this project's own dependencies again
	$(COMPILE) --extra dev pyproject.toml -o requirements/dev.txt
	$(COMPILE) --constraint requirements/dev.txt pyproject.toml -o requirements/sweep.txt
	echo uv | $(COMPILE) --constraint requirements/dev.txt - -o requirements/installer.txt

include $(wildcard make/*.mk)
