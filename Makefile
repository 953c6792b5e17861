# Each target sets up all that it needs in .venv. Choose the interpreter with `make PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# A strict editable install is the kind that mypy and import-linter can follow. It links each file, so
# it is made again whenever a file is added or removed, which changes its folder's time.
SOURCE_FOLDERS := src/gazerig drivers simulator proactive fixtures
FOLDERS := $(SOURCE_FOLDERS) $(filter-out %/__pycache__/,$(wildcard $(SOURCE_FOLDERS:=/*/) $(SOURCE_FOLDERS:=/*/*/)))
INSTALL = $(BIN)/python -m pip install --quiet --config-settings editable_mode=strict --editable

.PHONY: demo test lint benchmark

demo: $(VENV)/installed
	$(BIN)/gazerig demo $(ARGS)

test: $(VENV)/installed-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/installed-benchmark
	$(BIN)/python benchmarks/run.py $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml $(FOLDERS) | $(VENV)/pyvenv.cfg
	$(INSTALL) .
	touch $@

$(VENV)/installed-%: pyproject.toml $(FOLDERS) | $(VENV)/pyvenv.cfg
	$(INSTALL) ".[$*]"
	touch $@ $(VENV)/installed
