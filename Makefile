PYTHON ?= python3
BIN := .venv/bin
INSTALL := UV_PYTHON_DOWNLOADS=never $(BIN)/uv pip install --quiet --python $(BIN)/python --editable

.PHONY: demo setup lint test test-untimed-a test-untimed-b test-slow

demo: .venv/demo.done
	$(BIN)/teleop demo $(ARGS)

setup: .venv/setup.done .venv/unitree.done tests/headset/node_modules/.package-lock.json

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests that keep no time share two cores. The rest start launches, and have the machine to themselves.
UNTIMED_A := tests/formats tests/model tests/operator tests/procedural tests/retarget
UNTIMED_B := tests/egocentric tests/training

test: setup
	$(MAKE) --jobs 2 --output-sync test-untimed-b lint test-untimed-a
	$(BIN)/pytest $(addprefix --ignore=,$(UNTIMED_A) $(UNTIMED_B))

test-untimed-a:
	$(BIN)/pytest $(UNTIMED_A)

test-untimed-b:
	$(BIN)/pytest $(UNTIMED_B)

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
