PYTHON ?= python3
BIN := .venv/bin

# Python compiles what the tests import, once. That is a small part of what is installed.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test

run: .venv/installed
	@echo 'Send a first message from another terminal:'
	@echo '    $(BIN)/python examples/send.py'
	@echo 'It arrives in var/Maildir/new. Ctrl-C stops the daemon.'
	@$(BIN)/spamfilter --config config.yaml serve

test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=3 --dist=loadfile

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@ .venv/installed
