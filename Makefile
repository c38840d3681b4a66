PYTHON ?= python3
BIN := .venv/bin
# Two more workers than there are cores, since tests often wait for a timer or a server.
PYTEST = $(BIN)/pytest -q --dist worksteal -n $$(($$(getconf _NPROCESSORS_ONLN) + 2))
LOCK := $(BIN)/uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11

# Tests start many short processes, which are far slower without bytecode.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-quick test-slow test-runners bench lint lock system

demo: .venv/.runtime
	@$(BIN)/reprobot demo

# Side by side, since mypy keeps only one core busy.
test: .venv/.dev
	@$(MAKE) --no-print-directory -j2 lint test-quick

test-quick: .venv/.dev
	@sh scripts/system-packages.sh $(PYTHON) tests
	$(PYTEST) -m "not runners and not slow"

test-slow: .venv/.dev
	@sh scripts/system-packages.sh $(PYTHON) tests
	$(PYTEST) -m slow

# Needs every language's toolchain, and PostgreSQL; see CONTRIBUTING.md.
test-runners: .venv/.dev
	@sh scripts/system-packages.sh $(PYTHON) runners
	$(PYTEST) -m runners

# One after another, and all of them even if one misses a target.
bench: .venv/.dev
	@missed=0; for name in load turns overhead proof page faults; do \
		$(BIN)/python bench/$$name.py || missed=1; \
	done; exit $$missed

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: .venv/.uv
	$(LOCK) pyproject.toml -o requirements/runtime.txt
	$(LOCK) --group dev -c requirements/runtime.txt -o requirements/dev.txt
	echo uv | $(LOCK) - -o requirements/uv.txt
	echo hatchling | $(LOCK) - -o requirements/build.txt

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
