PYTHON ?= python3
BIN := .venv/bin
# Where `make lab` puts your copies of the notebooks.
WORK ?= my-lessons

.PHONY: lab test test-slow test-all

# The lessons in Python need neither of the things that `warm` compiles, so it may fail.
lab: .venv/has-course
	-$(BIN)/komorebi-lite warm
	$(BIN)/komorebi-course start $(WORK)

test: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/komorebi-lite warm
	$(BIN)/pytest -n 2 -m "not slow"

test-slow: .venv/has-dev
	$(BIN)/komorebi-lite warm
	$(BIN)/pytest -n 2 --dist worksteal -m slow

test-all: test test-slow

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-course: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[cpp]"
	touch $@

.venv/has-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[cpp,dev]"
	touch $@ .venv/has-course
