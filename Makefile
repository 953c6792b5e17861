# Each target sets up all that it needs in .venv. Choose the interpreter with `make PYTHON=python3.12`.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# A strict editable install is the kind that mypy and import-linter can follow. It links each file, so
# it is made again whenever a file is added or removed, which changes its folder's time.
SOURCE_FOLDERS := src/gazerig drivers simulator proactive fixtures
FOLDERS := $(SOURCE_FOLDERS) $(filter-out %/__pycache__/,$(wildcard $(SOURCE_FOLDERS:=/*/) $(SOURCE_FOLDERS:=/*/*/) $(SOURCE_FOLDERS:=/*/*/*/)))
INSTALL = $(BIN)/python -m pip install --quiet --config-settings editable_mode=strict --editable

# The Tobii emulator runs beneath the vendor's own Python layer, which may not be kept in the repository.
TOBII_HOME := $(abspath $(VENV))/tobii-sdk
TOBII_SDKS := $(VENV)/tobii-sdk/fetched
$(TOBII_SDKS): export GAZERIG_TOBII_HOME := $(TOBII_HOME)
# Unless a test run names a real device, it uses those SDKs and cannot search the network for one.
ifeq ($(findstring --tracker,$(ARGS)),)
test benchmark: export GAZERIG_TOBII_HOME := $(TOBII_HOME)
test benchmark: export GAZERIG_TOBII_EMULATED_ONLY := 1
test benchmark: export GAZERIG_EYELINK_EMULATED_ONLY := 1
endif

.PHONY: demo test test-windows lint docs wheel benchmark

demo: $(VENV)/installed
	$(BIN)/gazerig demo $(ARGS)

test: $(VENV)/installed-test $(TOBII_SDKS)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

# On Linux, with wine and MinGW. WINE_HOME keeps the Windows Python between runs.
WINE_HOME ?= $(VENV)/wine
test-windows: $(VENV)/installed
	$(BIN)/uv run --quiet --python $(BIN)/python --script .ci/windows.py $(WINE_HOME) $(ARGS)

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Any warning, such as a broken link or anchor, fails the build.
docs: $(VENV)/installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env --conf-dir docs/site --doctree-dir build/doctrees . build/site
	@echo "Open build/site/index.html"

wheel: $(VENV)/installed
	$(BIN)/python .ci/check_wheel.py

benchmark: $(VENV)/installed-benchmark $(TOBII_SDKS)
	$(BIN)/python benchmarks/run.py $(ARGS)

$(TOBII_SDKS): | $(VENV)/installed-$(if $(filter test,$(MAKECMDGOALS)),test,benchmark)
	$(BIN)/gazerig setup tobii --sdk 1.11.0 --emulation-only
	$(BIN)/gazerig setup tobii --sdk 2.1.0 --emulation-only
	touch $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml $(FOLDERS) | $(VENV)/pyvenv.cfg
	$(INSTALL) .
	touch $@

$(VENV)/installed-%: pyproject.toml $(FOLDERS) | $(VENV)/pyvenv.cfg
	$(INSTALL) ".[$*]"
	touch $@ $(VENV)/installed
