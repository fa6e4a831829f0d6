PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test

demo: $(VENV)/train.installed
	$(BIN)/nerle tag -m zh --text "李克强总理访问了蒙古国。"
	$(BIN)/nerle train examples/clinic.train.jsonl -o build/demo --overwrite
	$(BIN)/nerle evaluate examples/clinic.test.jsonl -m build/demo
	$(BIN)/nerle tag -m build/demo --text "她吃了罗红霉素以后有点恶心。"

test: $(VENV)/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/train.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[train]"
	touch $@

$(VENV)/dev.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[train,serve,spacy,ray,hugging-face,dev]"
	touch $@
