PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin

.PHONY: install install-dev run test lint messages pins lowest

install:
	@$(PYTHON) launch.py install

install-dev: install
	@cmp -s requirements-dev.txt $(VENV)/requirements-dev.txt || { \
		$(BIN)/python -m pip install --disable-pip-version-check --no-deps -r requirements-dev.txt \
		&& cp requirements-dev.txt $(VENV); }

run: install
	$(BIN)/popengine dashboard $(ARGS)

test: install-dev
	$(BIN)/pytest $(ARGS)

lint: install-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

messages: install
	$(BIN)/pybabel -q extract --no-location --sort-output -o $(VENV)/messages.pot popengine dashboard
	$(BIN)/pybabel -q update -i $(VENV)/messages.pot -o popengine/locale/zh.po -l zh --no-wrap --no-fuzzy-matching \
		--ignore-obsolete --ignore-pot-creation-date

# Needs uv. Pins that still fit are kept; ARGS=--upgrade moves them all.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --fork-strategy fewest --no-annotate --no-header
pins:
	$(COMPILE) pyproject.toml -o requirements.txt $(ARGS)
	$(COMPILE) --group dev -c requirements.txt -o requirements-dev.txt $(ARGS)

# Needs uv. Runs the tests with the lower bound of every dependency in pyproject.toml.
LOWEST ?= build/lowest
lowest:
	uv venv --quiet --allow-existing --python 3.11 $(LOWEST)
	uv pip install --quiet --python $(LOWEST) --resolution lowest-direct --editable .
	sed 's/==[^ ]*//' requirements-dev.txt | uv pip install --quiet --python $(LOWEST) -r -
	$(LOWEST)/bin/pytest $(ARGS)
