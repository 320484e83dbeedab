"""The GPU's kernels, compiled to PTX and launched in numba-cuda's simulator."""

import importlib.util

import pytest

from tests.helpers import every_game, needs, python

SIMULATOR = {"NUMBA_ENABLE_CUDASIM": "1", "NUMBA_DISABLE_JIT": "1"}


@pytest.fixture(autouse=True)
def has_numba_cuda():
    needs(importlib.util.find_spec("numba_cuda"), "pip install '.[cuda13]'")


@every_game
def test_every_kernel_compiles_to_ptx(name):
    printed = python("-m", "tests.gpu.compile_ptx", name).stdout
    compiled = {line.partition("_")[0] for line in printed.splitlines()}
    assert compiled == {"check", "step", "observe", "overview", "advance", "show"}


def test_launches_agree_with_the_cpu_in_the_simulator():
    printed = python("-m", "pytest", "-q", "tests/gpu/simulated.py", **SIMULATOR).stdout
    assert " passed" in printed
