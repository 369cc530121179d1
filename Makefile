PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
CHECK_VERSION := import sys; sys.version_info >= (3, 11) or sys.exit("tfnmt needs Python 3.11 or newer, not %d.%d; try: make install PYTHON=python3.11" % sys.version_info[:2])

.PHONY: install demo lint test test-slow pins

install: $(INSTALLED)

# What a failed try left is cleared, since venv would keep its interpreter.
$(INSTALLED): pyproject.toml constraints.txt
	@test -e $@ || "$(PYTHON)" -c '$(CHECK_VERSION)'
	test -e $@ || "$(PYTHON)" -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,ctranslate2,dask,s3,serve]'
	touch $@

demo: install
	$(BIN)/python -m tfnmt.train --config configs/gnmt.gin

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup -m slow

# Moves constraints.txt to the newest versions that pyproject.toml allows.
pins:
	"$(PYTHON)" -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --editable '.[dev,ctranslate2,dask,s3,serve]'
	build/pins/bin/python -m pip freeze --exclude-editable > constraints.txt
