# Needs only Python 3.11 or later and make. uv is installed into .uv and builds .venv from uv.lock.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin

.PHONY: audit test lint

audit: $(UV)
	$(UV) sync --frozen --inexact --no-dev --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')"
	$(BIN)/medstress run

# Many tests start a process, and each would compile the package where Python keeps no bytecode.
test: lint
	$(BIN)/python -m compileall -q src tests
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(UV)
	$(UV) sync --frozen --inexact --all-extras --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(UV):
	$(PYTHON) -m venv .uv
	.uv/bin/python -m pip install --quiet uv
