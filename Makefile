PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo lint test test-slow pins

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,ctranslate2,dask]'
	touch $@

demo: install
	$(BIN)/python -m tfnmt.train --config configs/gnmt.gin

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile -m 'not slow'

test-slow: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup -m slow

# Moves constraints.txt to the newest versions that pyproject.toml allows.
pins:
	$(PYTHON) -m venv --clear build/pins
	build/pins/bin/python -m pip install --quiet --editable '.[dev,ctranslate2,dask]'
	build/pins/bin/python -m pip freeze --exclude-editable > constraints.txt
