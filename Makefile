# Each target first builds .venv, unless BIN names an environment that you already have:
#     make test BIN="$CONDA_PREFIX/bin"
PYTHON ?= python3
BIN ?= .venv/bin
CHECKED := $(filter-out notebooks/benchmark.ipynb,$(wildcard notebooks/*.ipynb))
NOTEBOOKS ?= $(CHECKED)
# Picks tests by their marks, as in SELECT="not lab".
SELECT ?=
STORED ?= benchmark
ENVIRONMENT := $(if $(filter .venv/bin,$(BIN)),.venv/installed)

# Without cached bytecode, each process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: report site check test jupyter lint bench notebooks

report: $(ENVIRONMENT)
	@"$(BIN)/workbench" report notebooks/backoff.ipynb --out out/backoff.html

# The tour goes first in the index. STORED=all takes the notebooks' stored outputs, and runs none.
site: $(ENVIRONMENT)
	@"$(BIN)/workbench" site notebooks/tour.ipynb notebooks --stored $(STORED) --out out/site

check: lint
	"$(BIN)/python" -m pytest -q -n auto --maxprocesses 4 --dist worksteal -m "not (lab or browser or cluster or notebook or slow)" \
		--doctest-modules tests workbench

# A notebook's cells share a kernel, so each file stays on one worker. Notebooks are slowest, and go first.
test: $(ENVIRONMENT)
	"$(BIN)/python" -m pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder -ra -m "$(SELECT)" \
		--doctest-modules --nbval --nbval-current-env $(CHECKED) tests workbench

jupyter: $(ENVIRONMENT)
	"$(BIN)/jupyter" lab

lint: $(ENVIRONMENT)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

bench: $(ENVIRONMENT)
	@"$(BIN)/workbench" report notebooks/benchmark.ipynb --out out/benchmark.html

notebooks: $(ENVIRONMENT)
	@for notebook in $(NOTEBOOKS); do "$(BIN)/workbench" report "$$notebook" --out "$$notebook" || exit; done

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[test,lint]'
	@touch $@
