PYTHON ?= python3
PORT := 8000
UV := .tools/bin/uv
BIN := .venv/bin
SYNC := $(UV) sync --quiet --frozen --compile-bytecode --python $(PYTHON)

# The tests start hundreds of processes, and each would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-slow lint check-package install benchmark

run: $(UV)  ## Serve a demo bank on http://127.0.0.1:8000, or on PORT
	$(SYNC) --no-dev --inexact
	$(BIN)/ogive serve --demo --port $(PORT)

test: install
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

test-slow: install  ## Crashes, restarts, fuzzing and long chains
	$(BIN)/pytest -n 2 -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-package: install  ## Install a built wheel elsewhere, and drive it with a generated client
	UV=$(CURDIR)/$(UV) $(BIN)/python -m tests.check_package

install: $(UV)  ## Everything, with the MCMC sampler and the test tools. `make run` then keeps them
	$(SYNC) --all-extras

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv

benchmark: install .peers  ## Also needs wrk and PostgreSQL; see docs/performance.md
	$(BIN)/python -m benchmarks

.peers: | $(UV)
	micromamba create --yes --quiet --prefix $(CURDIR)/.peers/r -c conda-forge r-mirt r-tam r-plumber r-jsonlite
	micromamba create --yes --quiet --prefix $(CURDIR)/.peers/py -c conda-forge python=3.12
	$(UV) pip install --quiet --python .peers/py/bin/python mirt theta-irt fast-mlsirm
