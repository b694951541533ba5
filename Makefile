# make map REGION=name works on configs/name.toml. ARGS are passed on, such as ARGS="--start 2024-01-01".
REGION ?= demo
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export REGION

.PHONY: help calibrate map run season extract fetch region test lint bench clean

help:
	@echo "make calibrate | map | run | season | extract | fetch  [REGION=demo] [ARGS=...]"
	@echo "make test | lint | bench | clean"

calibrate map run season extract fetch: region $(VENV)/.installed
	@test "$$REGION" != demo || test -f data/demo/demo.toml || $(BIN)/snowmap demo data/demo --quiet
	@$(BIN)/snowmap $@ "configs/$$REGION.toml" $(ARGS)

region:
	@test -f "configs/$$REGION.toml" || { \
	  echo "Error: configs/$$REGION.toml: there is no such region."; \
	  echo "Set REGION to one of:" $$(ls configs | sed -n '/^template/d; s/\.toml$$//p'); \
	  echo "Or copy configs/template.toml to that name."; exit 2; } >&2

test: $(VENV)/.development
	$(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.development
	$(BIN)/python -m benchmarks $(ARGS)

# Never data/ or out/: they may hold what cannot be made again.
clean:
	rm -rf $(VENV) dist .mypy_cache .pytest_cache .ruff_cache

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "snowmap needs Python 3.11 or later. Set PYTHON=python3.12, for example.")'
	$(PYTHON) -m venv $(VENV)

# The pins are Python 3.11's. A later Python gets the newest releases, which have wheels for it.
PINS = $$($(BIN)/python -c 'import sys; print("-c constraints.txt" * (sys.version_info < (3, 12)))')

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing snowmap into $(VENV), once." >&2
	@$(BIN)/python -m pip install --quiet $(PINS) -e . >&2
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing snowmap and its development tools into $(VENV), once." >&2
	@$(BIN)/python -m pip install --quiet $(PINS) -e '.[dev]' >&2
	@touch $@ $(VENV)/.installed
