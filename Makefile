PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint messages pins

run: $(VENV)/.installed
	$(BIN)/popengine dashboard $(ARGS)

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

messages: $(VENV)/.installed
	$(BIN)/pybabel -q extract --no-location --sort-output -o $(VENV)/messages.pot popengine dashboard
	$(BIN)/pybabel -q update -i $(VENV)/messages.pot -o popengine/locale/zh.po -l zh --no-wrap --no-fuzzy-matching \
		--ignore-obsolete --ignore-pot-creation-date

# Needs uv. Pins that still fit are kept; ARGS=--upgrade moves them all.
COMPILE := uv pip compile --quiet --universal --python-version 3.11 --fork-strategy fewest --no-annotate --no-header
pins:
	$(COMPILE) pyproject.toml -o requirements.txt $(ARGS)
	$(COMPILE) --group dev -c requirements.txt -o requirements-dev.txt $(ARGS)

$(VENV)/.installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --disable-pip-version-check --no-deps -r requirements.txt -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed requirements-dev.txt
	$(BIN)/pip install --disable-pip-version-check --no-deps -r requirements-dev.txt
	touch $@
