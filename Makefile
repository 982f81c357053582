PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: serve install check format schema test test-slow test-model accuracy chaos fuzz

# Pass options in ARGS, as in: make serve ARGS="--port 9000"
serve: .venv/.runtime
	@exec $(BIN)/pagemeter serve $(ARGS)

install: .venv/.dev

check: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

format: .venv/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

# Run it after adding a migration.
schema: .venv/.dev
	$(BIN)/python -m tests.support.schema

# The tests start hundreds of processes, which must not each compile the source.
test: .venv/.dev
	$(BIN)/python -m compileall -q service pdfcount tests
	$(BIN)/pytest tests/pdfcount --numprocesses=2 --cov --cov-fail-under=100 --cov-report=term-missing:skip-covered
	$(BIN)/pytest --ignore=tests/pdfcount --numprocesses=3 --dist=loadfile

# The tests that take long or start many processes.
test-slow: .venv/.dev
	$(BIN)/pytest -m slow $(ARGS)

# Calls real models on llama.cpp. docs/models.md says how to make the folders of their files.
test-model: .venv/.dev
	@test -n "$$PAGEMETER_TEST_MODEL$$PAGEMETER_TEST_TEXT_MODEL" || { echo "Name a model's folder: see docs/models.md."; exit 1; }
	$(BIN)/pytest -m slow tests/pipeline/*/test_real_model.py $(ARGS)

# Scores real documents against benchmarks/accuracy/baseline.json. It needs PAGEMETER_TEST_DATA.
accuracy: .venv/.dev
	$(BIN)/python -m benchmarks.accuracy $(ARGS)

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

# Trains one of our networks, and writes its weights into the package: make train-layout
train-%: .venv/.dev
	$(INSTALL) '.[train]'
	$(BIN)/python -m training.$*.train $(ARGS)

fuzz: .venv/.dev
	$(INSTALL) '.[fuzz]'
	$(BIN)/pytest tests/pdfcount/test_properties.py --hypothesis-profile=long --hypothesis-show-statistics
	$(BIN)/python -m tests.pdfcount.fuzz -max_total_time=600

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed. Name it with: make PYTHON=...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time takes a minute or two."
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.runtime
