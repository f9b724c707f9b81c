PYTHON ?= python3
BIN := .venv/bin
INSTALL := UV_PYTHON_DOWNLOADS=never $(BIN)/uv pip install --quiet --python $(BIN)/python --editable

.PHONY: demo setup lint test test-slow

demo: .venv/demo.done
	$(BIN)/teleop demo $(ARGS)

setup: .venv/setup.done .venv/unitree.done tests/headset/node_modules/.package-lock.json

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

test-slow: setup
	$(BIN)/pytest -m slow

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/demo.done: setup.py | $(BIN)/uv
	$(INSTALL) '.[ros]'
	$(BIN)/teleop setup
	touch $@

.venv/setup.done: .venv/demo.done
	$(BIN)/pip install --quiet torch==2.13.0
	$(INSTALL) '.[ros,ego,openxr,optitrack,pico,text,train,dev]'
	touch $@

.venv/unitree.done: scripts/install-unitree.sh | $(BIN)/uv
	scripts/install-unitree.sh $(BIN)/python
	touch $@

tests/headset/node_modules/.package-lock.json: tests/headset/package-lock.json
	cd tests/headset && npm ci --silent
