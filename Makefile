# The first Python on the path that is 3.11 or newer.
at_least = -c 'import sys; sys.exit(sys.version_info < (3, $(1)))' 2>/dev/null
PYTHON ?= $(shell for name in python3 python $(addprefix python3.,14 13 12 11 15); do \
	$$name $(call at_least,11) && echo $$name && break; done)
GAME ?= compost
BIN := .venv/bin
FRAMEWORKS := .venv/frameworks
# The tested versions have builds up to Python 3.14. A later Python gets the newest that there are.
UNTESTED := $(shell $(PYTHON) $(call at_least,15) && echo yes)
TORCH := $(if $(UNTESTED),torch,$(shell grep '^torch==' constraints.txt))
PINS := $(if $(UNTESTED),,--constraint constraints.txt)

# `make train DEVICE=cuda` plays the games on an NVIDIA GPU.
DEVICE ?= cpu
ON_GPU := $(filter cuda%,$(DEVICE))

.PHONY: train test lint docs frameworks

train: .venv/trains $(if $(ON_GPU),.venv/cuda)
	$(BIN)/python train/ppo.py --env $(GAME) $(if $(ON_GPU),--device $(DEVICE)) $(FLAGS)

test: .venv/ready
	@$(MAKE) --no-print-directory --jobs 2 warm-compost warm-farming
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder -rs $(FLAGS)

warm-%: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/python -m tests.warm_up $*

frameworks: $(FRAMEWORKS)/ready

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/ready
	$(BIN)/mkdocs build --strict

# Torch goes first and alone. On Linux its default build brings about 5 GB of CUDA, so a machine
# with no NVIDIA GPU tries for the CPU build: from pip's own sources, and then from PyTorch's.
.venv/torch: constraints.txt
	@test -n "$(PYTHON)" || { echo "Huerta needs Python 3.11 or newer; name it with PYTHON=..."; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@if [ "$$(uname)" = Linux ] && ! nvidia-smi -L >/dev/null 2>&1; then \
		echo "There is no NVIDIA GPU, so looking for the CPU build of torch."; \
		$(BIN)/pip install $(TORCH)+cpu 2>/dev/null \
		|| $(BIN)/pip install $(TORCH) --index-url https://download.pytorch.org/whl/cpu --retries 1 --timeout 15 \
		|| { echo "The CPU build is out of reach. The default build takes about 5 GB."; $(BIN)/pip install $(TORCH); }; \
	else $(BIN)/pip install $(TORCH); fi
	touch $@

.venv/trains: .venv/torch pyproject.toml
	$(BIN)/pip install $(PINS) --editable .
	touch $@

# The extra must be for the same CUDA as torch is.
CUDA_OF_TORCH := -c 'import torch; print((torch.version.cuda or "13").partition(".")[0])'
.venv/cuda: .venv/trains
	$(BIN)/pip install $(PINS) --editable ".[cuda$$($(BIN)/python $(CUDA_OF_TORCH))]"
	touch $@

.venv/ready: .venv/torch pyproject.toml
	$(BIN)/pip install $(PINS) --editable '.[dev]'
	touch .venv/trains $@

# RLlib and Tianshou want older Gymnasium and pandas than the rest is tested on. So the frameworks
# get a layer of their own, which sees .venv and hides only what must differ.
SITE := -c 'import sysconfig; print(sysconfig.get_path("purelib"))'
$(FRAMEWORKS)/ready: .venv/ready
	$(BIN)/python -m venv $(FRAMEWORKS)
	$(BIN)/python $(SITE) > "$$($(FRAMEWORKS)/bin/python $(SITE))/base.pth"
	$(FRAMEWORKS)/bin/pip install --constraint examples/constraints.txt \
		--editable '.[rllib,tianshou,torchrl]'
	touch $@
