PYTHON ?= python$(shell cat .python-version)
# A relative path, so that the project's own may have spaces.
IN_VENV = PATH=".venv/bin:$$PATH"

.PHONY: run install test test-all lint bench results

run: install
	@git rev-parse --git-dir >/dev/null 2>&1 || git init --quiet
	@$(IN_VENV) nids repro
	@echo
	@test ! -d data/simulated/network || $(IN_VENV) nids incidents data/simulated/network

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[dev]"
	@touch $@

test: SELECTED = -m "not slow"
test test-all: install
	@.venv/bin/python -m compileall -q pipeline # the tests start it many times, perhaps told to write no bytecode
	.venv/bin/python -m pytest --quiet --numprocesses auto --dist loadfile --no-loadscope-reorder $(SELECTED)

lint: install
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

bench: install .peers/installed
	@.venv/bin/python benchmarks/suite.py $(PARTS)

.peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

results: install
	@.venv/bin/python -m study "$(NIDSLINE_DATA)"
