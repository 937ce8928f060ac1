# Each target makes the environment that it needs. Run them from this folder.
PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint reference

demo: .venv/core
	$(BIN)/sasstream demo

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: .venv/core
	$(BIN)/python -m tools.reference

.venv/core: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/dev: .venv/core
	$(BIN)/pip install --quiet --disable-pip-version-check -e '.[dev]'
	touch $@
