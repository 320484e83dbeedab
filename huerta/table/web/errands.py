"""A call into a bot, in a thread of its own, so that one that fails or hangs stops nothing else."""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Generic, TypeVar

from agents import identity
from agents.bots.base import Bot, label_of
from agents.bots.guard import Overrun
from agents.user_code.running import described
from tabletop.errors import InputError, printable

Result = TypeVar("Result")


class Errand(Generic[Result]):
    result: Result

    def __init__(self, bot: Bot, call: Callable[[], Result], move_time: float) -> None:
        """Only a user's bot has a time limit: a built-in one may first have to compile."""
        self._label, self._move_time = label_of(bot), move_time
        self._deadline = time.monotonic() + move_time if identity.is_users(bot) else None
        self.problem: str | None = None
        self._ended, self._lock = threading.Event(), threading.Lock()
        self._thread = threading.Thread(target=self._run, args=(call,), daemon=True)
        self._thread.start()

    def wait(self, patience: float | None = None) -> bool:
        """Tell whether there is a `result` or a `problem` by then."""
        left = None if self._deadline is None else self._deadline - time.monotonic()
        if left is None or (patience is not None and patience < left):
            return self._ended.wait(patience)
        if not self._ended.wait(max(left, 0)):
            self.give_up(f"it took more than {self._move_time:g} seconds")
        return True

    def outcome(self) -> Result:
        self.wait()
        if self.problem is not None:
            raise InputError(self.problem)
        return self.result

    def give_up(self, reason: str) -> None:
        """Python cannot end a thread, but most users' bots end at an exception."""
        if self._deadline is None:
            return
        frame = sys._current_frames().get(self._thread.ident or 0)
        stack = ["Traceback (most recent call last):\n", *traceback.format_stack(frame)]
        if frame and self._fail(f"bot {self._label}: {reason}", "".join(stack)):
            thread = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(Overrun))
        self._ended.wait()

    def _run(self, call: Callable[[], Result]) -> None:
        try:
            self.result = call()
            with self._lock:
                self._ended.set()
        except BaseException as error:
            named = isinstance(error, InputError)
            problem = str(error) if named else f"bot {self._label}: {described(error)}"
            self._fail(problem, "".join(traceback.format_exception(error)))

    def _fail(self, problem: str, trace: str) -> bool:
        """Only the first ending counts."""
        with self._lock:
            if first := not self._ended.is_set():
                self.problem = printable(problem)
                lines = [*trace.splitlines(), f"error: {problem}"]
                print("\n".join(map(printable, lines)), file=sys.stderr, flush=True)
                self._ended.set()
        return first
