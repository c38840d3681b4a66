PYTHON ?= python3
BIN := .venv/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11

# Tests start many short processes, which are far slower without bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-runners lint lock system

demo: .venv/.runtime
	@$(BIN)/reprobot demo

test: lint
	@sh scripts/system-packages.sh $(PYTHON) tests
	$(BIN)/pytest -q -n auto --dist worksteal -m "not runners"

# Needs Node.js, Go, Cargo, CMake, a C++ compiler, Maven and PostgreSQL; see docs/runners.md.
test-runners: .venv/.dev
	$(BIN)/pytest -q -n auto --dist worksteal -m runners

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/.uv
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) --group dev -c requirements/runtime.txt -o requirements/dev.txt
	echo uv | $(LOCK) - -o requirements/uv.txt

system:
	@sh scripts/system-packages.sh $(PYTHON)

.venv/.uv: | system
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --require-hashes -r requirements/uv.txt
	@touch $@

.venv/.runtime: .venv/.uv pyproject.toml requirements/runtime.txt
	@sh scripts/install.sh --require-hashes -r requirements/runtime.txt
	@sh scripts/install.sh --no-deps --editable .
	@touch $@

.venv/.dev: .venv/.runtime requirements/dev.txt
	@sh scripts/install.sh --require-hashes -r requirements/dev.txt --compile-bytecode
	@touch $@
