"""Every call into a user's bot goes through here: its exits, its working folder and its time."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from types import FrameType
from typing import Any

from agents.bots.base import Bot, BuiltIn, label_of
from agents.user_code.running import described, in_own_folder
from tabletop.errors import InputError
from tabletop.ruleset import Ruleset
from tabletop.system.signals import pass_on_if_stop


class Overrun(BaseException):
    """Raised inside a bot that is out of time. `except Exception` does not swallow it."""


def calling(bot: Bot) -> AbstractContextManager[None]:
    """Keep a bot from ending the program or moving its working folder. Its exceptions pass."""
    return contextlib.nullcontext() if isinstance(bot, BuiltIn) else _calling(bot)


@contextlib.contextmanager
def _calling(bot: Bot) -> Iterator[None]:
    try:
        with in_own_folder(vars(bot)):
            yield
    except SystemExit as error:
        pass_on_if_stop(error)
        raise InputError(f"bot {label_of(bot)} tried to exit: {described(error)}") from error


def check_can_play(bot: Bot, ruleset: Ruleset) -> None:
    with calling(bot):
        bot.check(ruleset)


@contextlib.contextmanager
def blaming_bot(bot: Bot) -> Iterator[None]:
    """Call a bot, and tell any failure of it in one line with its name."""
    with calling(bot):
        try:
            yield
        except Exception as error:
            pass_on_if_stop(error)
            problem = error if isinstance(error, InputError) else described(error)
            raise InputError(f"bot {label_of(bot)}: {problem}") from error


@contextlib.contextmanager
def deadline(seconds: float, move_time: float, caller: FrameType) -> Iterator[None]:
    """Interrupt Python code that overruns, where the system can. Elsewhere judge it afterwards.

    Only what `caller` has called is interrupted.
    """
    problem = f"the move took more than {move_time:g} seconds"
    start, tracer, rings = time.perf_counter(), sys.gettrace(), 0

    def is_late() -> bool:
        return time.perf_counter() - start > seconds

    def ring(_: int, frame: FrameType | None) -> None:
        nonlocal rings
        if is_late() and (inside := _frames_under(caller, frame)):
            if (rings := rings + 1) > 1:  # the bot has swallowed the first
                for each in inside:
                    _Unwinder(each, problem)
            raise Overrun(problem)

    alarm = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    if alarm:
        before = signal.signal(signal.SIGALRM, ring)
    try:
        if alarm:
            signal.setitimer(signal.ITIMER_REAL, seconds, min(max(seconds, 0.05), 1))
        yield
        if is_late():
            raise Overrun(problem)
    finally:
        if alarm:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)
        if rings > 1:
            sys.settrace(tracer)


def _frames_under(caller: FrameType, frame: FrameType | None) -> list[FrameType]:
    """Return the bot's frames, or none if `caller` is only entering or leaving its guards."""
    frames = []
    while frame is not None and frame is not caller:
        frames.append(frame)
        frame = frame.f_back
    in_guard = frames and frames[-1].f_code.co_filename == contextlib.__file__
    return [] if frame is None or in_guard else frames


class _Unwinder:
    """A trace function that raises at every line of a frame, so that no `except` can go on."""

    def __init__(self, frame: FrameType, problem: str) -> None:
        self._frame, self._problem, self._raised = frame, problem, False
        sys.settrace(lambda *_: None)
        frame.f_trace = self

    def __call__(self, frame: FrameType, event: str, _: Any) -> Any:
        if event != "line":
            return self
        self._raised, problem = True, self._problem
        del self  # the traceback would keep it alive
        raise Overrun(problem)

    def __del__(self) -> None:
        """Python drops a trace function that has raised, and this puts a new one in its place."""
        if self._raised and sys._getframe(1) is self._frame:
            _Unwinder(self._frame, self._problem)
