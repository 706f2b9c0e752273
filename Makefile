PYTHON ?= python3
BIN := .venv/bin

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
	$(BIN)/python -m compileall -q spamfilter  # the tests start it hundreds of times
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
