PYTHON ?= python3
CORPUS ?= sample
# Reference checkpoints, benchmarks and a real corpus, if a folder of them lies beside the project.
FIRE_DIST_TEST_DATA ?= $(realpath ../shared)
export FIRE_DIST_TEST_DATA
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/demo.installed
	$(BIN)/fire-dist demo --corpus $(CORPUS)

# Two test processes share the cores, so their idle threads must not spin.
test: export OMP_WAIT_POLICY = passive
test: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.fetch_models
	tests/isolated $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 15

bench: .venv/dev.installed
	tests/isolated $(BIN)/python -m benchmarks $(ARGS)

.PRECIOUS: .venv/%.installed
.venv/%.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
