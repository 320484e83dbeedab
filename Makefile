PYTHON ?= python3.11
GAME ?= compost
BIN := .venv/bin

.PHONY: train test lint

train: .venv/ready
	$(BIN)/python train/ppo.py --env $(GAME) $(FLAGS)

test: .venv/ready
	$(BIN)/python -m pytest -n 2 --dist loadfile $(FLAGS)

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Torch goes first and alone, so that pip takes a CPU build wherever it is set up to find one.
.venv/ready: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
