PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready

# pip leaves the libraries to be compiled as they are first used, so Python must be allowed to keep the result.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: reproduce test test-fast lint benchmark lab

reproduce: $(READY)
	$(BIN)/perfhd reproduce

test: $(READY)
	PERFHD_OFFLINE=1 $(BIN)/python -m pytest -n auto --dist worksteal

test-fast: $(READY)
	PERFHD_OFFLINE=1 $(BIN)/python -m pytest -n auto --dist worksteal -m "not slow"

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(READY)
	$(BIN)/perfhd benchmark

lab: $(READY)
	JUPYTER_PREFER_ENV_PATH=1 $(BIN)/jupyter lab notebooks

$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
