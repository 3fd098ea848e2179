PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed
# The tests start the bot many times, and would compile it each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install test soak mutants bench demo lint docs lock

install: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "scalewhy needs Python 3.11 or newer: set PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --no-compile --require-hashes -r requirements-dev.txt
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	@touch $@

test: $(READY)
	$(BIN)/python -m pytest -q -n 3 --dist loadfile $(ARGS)

soak: $(READY)
	$(BIN)/python -m pytest -q --require-lab --soak tests/end_to_end/test_faults.py tests/end_to_end/test_cluster_faults.py

mutants: $(READY)
	$(BIN)/python -m pytest -q -s --tb=no --require-lab -p tests.mutants.plugin $(ARGS) \
		tests/bot/changes tests/playbooks/fixes tests/playbooks/rules/test_asg_instances.py tests/playbooks/rules/test_node.py

demo: $(READY)
	@$(BIN)/python -m tests.demo

bench: $(READY)
	@$(BIN)/python -m benchmarks $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python -m tests.manual.generate

# Needs uv. The image's two locks are cut from the one that the tests run on.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header
lock:
	$(COMPILE) --extra dev pyproject.toml -o requirements-dev.txt
	$(COMPILE) --no-annotate --constraint requirements-dev.txt pyproject.toml -o requirements.txt
	printf 'setuptools\npy-rattler\n' | $(COMPILE) --no-annotate --constraint requirements-dev.txt - -o requirements-build.txt
