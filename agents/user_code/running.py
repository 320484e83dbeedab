"""Runs the user's code: in its own working folder, seeded, and with its failures in one line."""

import contextlib
import os
import random
import sys
import threading
import traceback
from collections.abc import Iterator
from typing import Any

import numpy as np

from agents.user_code.locating import code_of, located, module_of
from tabletop.errors import InputError
from tabletop.system.signals import pass_on_if_stop

FOLDER = "_huerta_working_folder"
"""A bot or a module that has changed folder has that folder under this name."""
LONGEST_WAIT = 600
_GENERATORS = threading.RLock()


@contextlib.contextmanager
def in_own_folder(owner: dict[str, Any]) -> Iterator[None]:
    """Let the user's code keep any working folder that it changes to, and give ours back.

    `owner` holds the variables of its bot or module, where that folder is noted.
    """
    ours = os.getcwd()  # noqa: PTH109
    if FOLDER in owner:
        with contextlib.suppress(OSError):  # it may be gone, or on another machine
            os.chdir(owner[FOLDER])
    try:
        yield
    finally:
        theirs = None
        with contextlib.suppress(OSError):
            theirs = os.getcwd()  # noqa: PTH109
        if theirs != ours:
            os.chdir(ours)
        owner.pop(FOLDER, None)
        if theirs not in (ours, None):
            owner[FOLDER] = theirs


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Users' code often draws from the global generators. Seed those, and put them back after.

    All threads share them, so threads take turns.
    """
    if not _GENERATORS.acquire(timeout=LONGEST_WAIT):
        problem = "another thread has long been running seeded code, and threads share their seeds"
        raise InputError(f"{problem}; run each job in a process of its own")
    with contextlib.ExitStack() as undo:
        undo.callback(_GENERATORS.release)
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
            if torch.cuda.is_initialized():
                undo.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
                torch.cuda.manual_seed_all(seed)
            if torch.backends.mps.is_available():
                undo.callback(torch.mps.set_rng_state, torch.mps.get_rng_state())
                torch.mps.manual_seed(seed)
        yield


def fault(culprit: Any, problem: str, line: int | None = None) -> InputError:
    return InputError(f"{located(culprit, line)} {problem}")


@contextlib.contextmanager
def blaming(culprit: Any) -> Iterator[None]:
    """Turn whatever a plug-in raises into one line that names its deepest line in its own file."""
    module = module_of(culprit)
    try:
        with in_own_folder(vars(module) if module else {}):
            yield
    except (Exception, SystemExit) as error:
        pass_on_if_stop(error)
        code, frames = code_of(culprit), traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if code and frame.filename == code.co_filename]
        raise fault(culprit, f"raised {described(error)}", lines[-1] if lines else None) from error


def described(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")
