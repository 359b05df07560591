PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
SLOW := tests/journeys/privacy tests/inglenook tests/bots

.PHONY: run test test-slow test-browser test-postgresql lint lock

run: .venv/.runtime
	@$(BIN)/inglenook

test: .venv/.dev
	$(PYTEST) $(addprefix --ignore=,$(SLOW) tests/browser)

test-slow: .venv/.dev
	$(PYTEST) $(SLOW)

test-browser: .venv/.dev
	$(PYTEST) tests/browser

test-postgresql:
	TEST_DATABASE=postgresql REQUIRE_SERVERS=1 $(MAKE) test test-slow

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock:
	uv pip compile -q pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Inglenook needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install -q -c requirements.lock -e .
	@touch $@

.venv/.dev: pyproject.toml requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install -q -c requirements.lock -e '.[dev]'
	@touch $@ .venv/.runtime
