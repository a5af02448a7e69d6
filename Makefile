PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: demo test lint format bench replay crash-points soak failover e2e

demo: $(INSTALLED)
	$(BIN)/paddock sandbox --jobs 100

# Scenarios mostly wait, so there are more workers than cores. Each worker has a control plane of its own.
test: $(INSTALLED)
	$(BIN)/pytest --numprocesses 4 --dist worksteal

crash-points: $(INSTALLED)
	PADDOCK_CRASH_POINTS=all $(BIN)/pytest --capture=no tests/crashes/test_crash_points.py

# With PADDOCK_ARC_BINARIES set, ARC is measured too.
bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.versus $(ARGS)

replay: $(INSTALLED)
	$(BIN)/python -m benchmarks.replay

soak: $(INSTALLED)
	$(BIN)/python -m benchmarks.soak --seed 1 2 3

failover: $(INSTALLED)
	$(BIN)/python -m benchmarks.failover

# Needs root. It builds the image and runs it under a real kubelet.
e2e: $(INSTALLED)
	tests/e2e/run.sh $(BIN)/python

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[sandbox,azure,dev]'
	touch $@
