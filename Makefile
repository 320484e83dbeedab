PYTHON ?= python3.11
GAME ?= compost
BIN := .venv/bin
FRAMEWORKS := .venv/frameworks

.PHONY: train test lint frameworks

train: .venv/ready
	$(BIN)/python train/ppo.py --env $(GAME) $(FLAGS)

test: .venv/ready
	$(BIN)/python -m pytest -n 2 --dist loadfile -rs $(FLAGS)

frameworks: $(FRAMEWORKS)/ready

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

# RLlib and Tianshou want older Gymnasium and pandas than the rest is tested on. So the frameworks
# get a layer of their own, which sees .venv and hides only what must differ.
SITE := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
$(FRAMEWORKS)/ready: .venv/ready
	$(BIN)/python -m venv $(FRAMEWORKS)
	$(BIN)/python $(SITE) > "$$($(FRAMEWORKS)/bin/python $(SITE))/base.pth"
	$(FRAMEWORKS)/bin/pip install --quiet --constraint examples/constraints.txt \
		--editable '.[rllib,tianshou,torchrl]'
	touch $@
