"""A user's bot in a process of its own, where it may hang, crash or change folder.

Each one imports the user's code afresh, so a retry runs what is on the disk.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import weakref
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from agents.bots.base import Bot, Opinion, label_of
from agents.bots.moves import Move, as_actions
from agents.loading.bots import load
from agents.registry import entry_for
from agents.user_code.running import described
from tabletop.errors import InputError, printable
from tabletop.play.view import View, Views
from tabletop.ruleset import Ruleset
from tabletop.system.processes import started_safely, starting_safely

LOADING_TIME = 120.0
"""A bot has at least so long to load, since it may import torch or read weights."""


class RemoteBot(Bot):
    def __init__(self, source: str, game: str, move_time: float) -> None:
        context: Any = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
        context.set_forkserver_preload([__name__])  # so that a process starts in milliseconds
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs,), daemon=True)
        with starting_safely():
            self._process.start()
        theirs.close()
        self.close = weakref.finalize(self, self._process.kill)
        self._move_time, self._lock = move_time, threading.Lock()
        seconds = max(move_time, LOADING_TIME)
        self.label, self.summary = self._call("load", source, entry_for(game), seconds=seconds)

    def _call(self, method: str, *arguments: Any, seconds: float | None = None) -> Any:
        with self._lock:
            try:
                self._pipe.send_bytes(cloudpickle.dumps((method, arguments)))
                if not self._pipe.poll(seconds := seconds or self._move_time):
                    self._process.terminate()  # it prints where it stood
                    self._process.join(1)
                    self.close()
                    raise InputError(f"it took more than {seconds:g} seconds")
                problem, result = self._pipe.recv()
            except (EOFError, OSError):
                self.close()
                raise InputError("its process has ended") from None
        if problem:
            raise InputError(problem)
        return result

    def act(self, view: View) -> Move:
        return self._call("act", view)

    def opinion(self, views: Views) -> Opinion:
        return self._call("opinion", views)

    def reset(self, slot: int) -> None:
        self._call("reset", slot)

    def check(self, ruleset: Ruleset) -> None:
        self._call("check", ruleset)

    def reseed(self, seed: int) -> None:
        self._call("reseed", seed)


def _serve(pipe: Connection) -> None:
    multiprocessing.current_process().daemon = False  # so that the bot may start processes
    started_safely()
    sys.dont_write_bytecode = True
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _stop)
    threading.Thread(target=_leave_with_the_server, daemon=True).start()
    bot = Bot()
    with contextlib.suppress(EOFError, OSError):
        while True:
            method, arguments = cloudpickle.loads(pipe.recv_bytes())
            try:
                if method == "load":
                    bot = load(arguments[0], arguments[1].name, 0)
                    result: Any = label_of(bot), str(bot.summary)
                else:
                    result = getattr(bot, method)(*arguments)
                pipe.send((None, as_actions(result) if method == "act" else result))
            except BaseException as error:
                if method not in ("check", "load") or error.__cause__:  # a refusal is no fault
                    _print(traceback.format_exception(error))
                exits = "it tried to exit: " if isinstance(error, SystemExit) else ""
                pipe.send(
                    (
                        str(error) if isinstance(error, InputError) else exits + described(error),
                        None,
                    )
                )


def _print(trace: list[str]) -> None:
    print(*map(printable, "".join(trace).splitlines()), sep="\n", file=sys.stderr, flush=True)


def _stop(_: int, frame: Any) -> None:
    if any(each.name in ("act", "opinion", "load") for each in traceback.extract_stack(frame)):
        _print(["Traceback (most recent call last):\n", *traceback.format_stack(frame)])
    os._exit(1)


def _leave_with_the_server() -> None:
    """A server that is killed cannot stop its bots."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(1)
