PYTHON ?= python3
BIN := .venv/bin
# uv reads none of pip's variables.
ifdef PIP_FIND_LINKS
export UV_FIND_LINKS ?= $(PIP_FIND_LINKS)
endif

# A test that hangs shows where, and ends its worker.
TESTS := tests -n auto --dist loadfile --no-loadscope-reorder -o faulthandler_timeout=1200 -o faulthandler_exit_on_timeout=true

.PHONY: setup check test lint slow

setup: .venv/installed

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rlconform needs Python 3.11 or newer: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --editable '.[rllib,dev]'
	touch $@

check: setup
	$(BIN)/pytest -n auto $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest $(TESTS) -m 'not slow' $(ARGS)

.venv/jax/installed: | .venv/installed
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .venv/jax
	$(BIN)/uv pip install --quiet --python .venv/jax/bin/python jax optax gymnasium
	touch $@

slow: setup .venv/jax/installed
	$(BIN)/pytest $(TESTS) -m slow $(ARGS)
