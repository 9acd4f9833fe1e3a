PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Two workers with one thread each.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2 --dist loadfile
DATA ?= ../shared
# What `make bench` compares with: a commit, a checkout, or nothing.
RELEASE ?= 979414d
# `make demo TORCH=cpu` takes PyTorch from its own index, without CUDA.
CPU_TORCH := https://download.pytorch.org/whl/cpu
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

.PHONY: demo test test-all lint bench

demo: $(VENV)/.installed
	$(BIN)/kgsql demo

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(PYTEST)

# The slow tests, which need a browser, a server, Java or minutes.
test-all: $(VENV)/.installed-all
	DBT=$(abspath $(VENV))/dbt/bin/dbt $(PYTEST) -m slow

bench: $(VENV)/.installed
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python benchmarks/commands.py $(DATA)/data/umls $(DATA)/data/codex-m \
		--table $(DATA)/data/tables/airports.csv --column city --release '$(RELEASE)'
	$(BIN)/python benchmarks/commands.py $(DATA)/data/codex-s $(DATA)/data/wn18rr \
		--only run --only 'predict --queries' --through cli --release '$(RELEASE)'
	$(BIN)/python benchmarks/serving.py
	$(BIN)/python benchmarks/text.py $(DATA)/data/codex-s structure text
	$(BIN)/python benchmarks/new_entities.py $(DATA)/data/grail/*
	$(BIN)/python benchmarks/grounding.py $(DATA)/data/codex-s/train.tsv $(DATA)/reference/codex-s-wide.rules
	$(BIN)/python benchmarks/grounding.py $(DATA)/data/codex-m/train.tsv $(DATA)/reference/codex-m.rules
	$(BIN)/python benchmarks/mining.py $(DATA)/data/codex-m/train.tsv --amie-seconds 15.4 --amie-gb 1.8
	$(BIN)/python benchmarks/mining.py $(DATA)/data/wn18rr/train.tsv --amie-seconds 8.8 --amie-gb 2.2
	$(BIN)/python benchmarks/training.py $(DATA)/data/codex-s $(DATA)/data/wn18rr
	$(BIN)/python benchmarks/race.py $(DATA)/data/codex-s
	$(BIN)/python benchmarks/closure.py $(DATA)/data/wn18rr
	$(BIN)/python benchmarks/duplicates.py $(DATA)/data/royalty/royalty.nt --seeds 1

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(BIN)/python $(NEW_ENOUGH) 2>/dev/null || $(PYTHON) $(NEW_ENOUGH) || { \
		echo "kgsql needs Python 3.11 or later, and $(PYTHON) is $$($(PYTHON) --version 2>&1)."; \
		echo "Name a newer one, as in: make $(MAKECMDGOALS) PYTHON=python3.12"; exit 1; } >&2
	@# A venv that an older Python left behind is made again.
	@$(BIN)/python $(NEW_ENOUGH) 2>/dev/null || $(PYTHON) -m venv --clear $(VENV)
	@test -x $(BIN)/pip || $(BIN)/python -m ensurepip --default-pip
ifeq ($(TORCH),cpu)
	$(INSTALL) --index-url $(CPU_TORCH) --no-deps torch
else ifeq ($(shell uname),Linux)
	@$(BIN)/pip show --quiet torch 2>/dev/null || { \
		echo "Installing PyTorch. On Linux it usually brings several GB of CUDA with it."; \
		echo "To do without: press Ctrl-C, and run make $(MAKECMDGOALS) TORCH=cpu"; }
endif
	$(INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/.installed-all: $(VENV)/.installed
	.ci/install-system-packages
	$(INSTALL) --editable '.[dev,dev-all]'
	# dbt and mypy need different versions of one library.
	$(BIN)/python -m venv $(VENV)/dbt
	$(VENV)/dbt/bin/pip install --quiet --disable-pip-version-check dbt-duckdb 'dbt-core<1.12'
	touch $@
