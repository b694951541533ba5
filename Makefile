# make map REGION=name works on configs/name.toml. ARGS are passed on, such as ARGS="--start 2024-01-01".
REGION ?= demo
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
export REGION
PHOTOS ?= data/$(REGION)/photos
# The demo's own labels.csv is already complete.
LABELS ?= data/$(REGION)/$(if $(filter demo,$(REGION)),my-labels,labels).csv
export PHOTOS LABELS

.PHONY: help label calibrate map run season summaries covariates extract fetch region test lint wheels bench clean

help:
	@echo "make calibrate | map | run | season | summaries | covariates | extract | fetch  [REGION=demo] [ARGS=...]"
	@echo "make label  [REGION=demo] [PHOTOS=data/REGION/photos] [LABELS=data/REGION/labels.csv] [ARGS=...]"
	@echo "make test | lint | wheels | bench | clean"

calibrate map run season summaries covariates extract fetch: region $(VENV)/.installed
	@test "$$REGION" != demo || test -f data/demo/demo.toml || $(BIN)/snowmap demo data/demo --quiet
	@$(BIN)/snowmap $@ "configs/$$REGION.toml" $(ARGS)

label: $(VENV)/.installed
	@test "$$PHOTOS" != data/demo/photos || test -d "$$PHOTOS" || $(BIN)/snowmap demo data/demo --quiet
	@$(BIN)/snowmap label "$$PHOTOS" --out "$$LABELS" $(ARGS)

region:
	@test -f "configs/$$REGION.toml" || { \
	  echo "Error: configs/$$REGION.toml: there is no such region."; \
	  echo "Set REGION to one of:" $$(ls configs | sed -n '/^template/d; s/\.toml$$//p'); \
	  echo "Or copy configs/template.toml to that name."; exit 2; } >&2

# Many tests start a process, which is a second slower if it has to compile the package.
test: $(VENV)/.development
	PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -n 3 --dist worksteal $(ARGS)

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Nothing may need a compiler, with the pins, on any platform that the README names.
wheels: $(VENV)/.development
	@for platform in x86_64-apple-darwin aarch64-apple-darwin aarch64-manylinux_2_28 x86_64-pc-windows-msvc; do \
	  echo "Wheels for $$platform"; \
	  MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile pyproject.toml --extra dev --quiet -c constraints.txt \
	    --only-binary :all: --python-version 3.11 --python-platform $$platform >/dev/null || exit 1; \
	done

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
	@$(BIN)/python -m pip install --quiet --prefer-binary $(PINS) -e . >&2
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing snowmap and its development tools into $(VENV), once." >&2
	@$(BIN)/python -m pip install --quiet --prefer-binary $(PINS) -e '.[dev]' >&2
	@touch $@ $(VENV)/.installed
