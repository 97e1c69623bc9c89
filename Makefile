PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
INSTALL := $(PIP) --editable

.PHONY: demo test lint wheel lowest

demo: .venv/.core
	$(BIN)/attention-env compare mixed-agility occluders saccades

test: .venv/.dev
	$(BIN)/python -m pytest

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: .venv/.dev
	$(BIN)/python scripts/check_wheel.py

lowest: .venv/.dev
	$(BIN)/python scripts/check_wheel.py --lowest

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[train,cluster,dev]'
	$(PIP) --no-deps trackeval  # its dependencies would overwrite the headless OpenCV
	touch $@ .venv/.core
