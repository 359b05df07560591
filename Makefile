PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test test-browser test-postgresql lint lock

run: .venv/.runtime
	@$(BIN)/inglenook

test: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal --ignore tests/browser

test-browser: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal tests/browser

test-postgresql:
	TEST_DATABASE=postgresql REQUIRE_SERVERS=1 $(MAKE) test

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
