"""A call into a bot, in a thread of its own, so that a slow or failing one stops nothing else."""

import sys
import threading
import traceback
from collections.abc import Callable
from typing import Generic, TypeVar

from agents.user_code.running import described
from tabletop.errors import InputError, printable

Result = TypeVar("Result")


class BackgroundCall(Generic[Result]):
    result: Result
    problem: str | None = None

    def __init__(self, call: Callable[[], Result]) -> None:
        self._ended = threading.Event()
        threading.Thread(target=self._run, args=(call,), daemon=True).start()

    def wait(self, patience: float | None = None) -> bool:
        """Tell whether there is a `result` or a `problem` by then."""
        return self._ended.wait(patience)

    def outcome(self) -> Result:
        self.wait()
        if self.problem is not None:
            raise InputError(self.problem)
        return self.result

    def _run(self, call: Callable[[], Result]) -> None:
        """A user's bot has printed its own traceback."""
        try:
            self.result = call()
        except Exception as error:
            cause = error.__cause__ or error
            trace = [] if isinstance(cause, InputError) else traceback.format_exception(cause)
            self.problem = printable(
                str(error) if isinstance(error, InputError) else described(error)
            )
            lines = [*"".join(trace).splitlines(), f"error: {self.problem}"]
            print("\n".join(map(printable, lines)), file=sys.stderr, flush=True)
        self._ended.set()
