PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo playground test bench soak

demo: .venv/installed
	@$(BIN)/python -m examples.demo

playground: .venv/installed
	@$(BIN)/python -m examples.playground

# ARGS go to tox: make test ARGS="-e test -- tests/core"
test: .venv/installed
	$(BIN)/tox run $(ARGS)

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/installed
	$(BIN)/python -m tests.soak $(ARGS)

.venv/installed: setup.cfg pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[test]' tox
	@touch $@
