PYTHON ?= python3
CORPUS ?= sample
# Reference checkpoints, benchmarks and a real corpus, if a folder of them lies beside the project.
FIRE_DIST_TEST_DATA ?= $(realpath ../shared)
export FIRE_DIST_TEST_DATA
BIN := .venv/bin

.PHONY: demo test lint warm-up bench soak two-nodes

demo: .venv/demo.installed
	$(BIN)/fire-dist demo --corpus $(CORPUS)

# Two test processes share the cores, so their idle threads must not spin.
test: lint warm-up
	OMP_WAIT_POLICY=passive tests/isolated $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder --durations 10

lint: .venv/fasttext.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

warm-up: .venv/fasttext.installed .venv/small/installed
	$(BIN)/python -m tests.fetch_models
	$(BIN)/python -m tests.warm_up

bench: .venv/dev.installed
	tests/isolated $(BIN)/python -m benchmarks $(ARGS)

soak two-nodes: .venv/dev.installed
	tests/isolated $(BIN)/pytest --capture=no tests/trials/$(subst -,_,$@).py

# fastText takes a minute to compile, which `make --jobs 2` does beside the other installs.
.venv/wheels/built:
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir $(@D) fasttext==0.9.3
	touch $@

.venv/fasttext.installed: .venv/dev.installed .venv/wheels/built
	$(BIN)/pip install --quiet .venv/wheels/*.whl
	touch $@

# The small install of the manual, for its tests. They import the project from this folder.
.venv/small/installed: requirements-small.txt
	$(PYTHON) -m venv --clear .venv/small
	.venv/small/bin/pip install --quiet --no-compile --requirement $<
	touch $@

.PRECIOUS: .venv/%.installed
.venv/%.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
