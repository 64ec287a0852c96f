PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint install constraints

demo: install
	$(BIN)/covpool demo

test: .venv/dev-installed
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# After upgrading libraries in .venv and passing the tests.
constraints:
	$(BIN)/pip list --format freeze --exclude covpool --exclude pip --exclude setuptools > constraints.txt
