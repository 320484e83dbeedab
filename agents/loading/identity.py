"""The files that a user's bot is made of, so that stored results notice when one has changed."""

import contextlib
import functools
import hashlib
import importlib.util
import io
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from agents.bots.base import Bot, BuiltIn, parts_of
from agents.bots.population import Population
from agents.loading.bots import BotSource, bots_within, load
from agents.loading.names import is_file, is_weights, parsed, weights_path
from agents.nn.header import weights_digest
from agents.user_code import snapshot
from agents.user_code.code import Code
from agents.user_code.locating import is_users_file, module_of

Files = dict[str, str | None]
"""Each path has its file's hash, or None if the bot itself writes to it."""

_watchers: list[dict[str, bool]] = []


@functools.cache
def _listen() -> None:
    """An audit hook cannot be removed, so it is added only once it is needed."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _watchers and not isinstance(arguments[0], int):
            with contextlib.suppress(OSError):
                path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
                writes = bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
                _watchers[-1][path] = _watchers[-1].get(path, False) or writes

    sys.addaudithook(hook)


@contextlib.contextmanager
def watching(files: Files) -> Iterator[None]:
    """Add to `files` those of the user's that Python opens meanwhile. Native code goes unseen."""
    _listen()
    opened: dict[str, bool] = {}
    _watchers.append(opened)
    try:
        yield
    finally:
        _watchers.pop()
    for path, written in opened.items():
        if not path.endswith(".pyc"):
            _add(files, path, written)
        elif "__pycache__" in path and not written:
            with contextlib.suppress(ValueError):
                _add(files, importlib.util.source_from_cache(path))


def load_watched(sources: Sequence[BotSource], game: str) -> tuple[list[Bot], Files]:
    """Load bots. Their files are those that they open, import, or name in a parameter."""
    files: Files = {}
    with watching(files):
        bots = [load(source, game) for source in sources]
    for source, bot in zip(sources, bots, strict=True):
        given = [parsed(name)[1] for name in bots_within(source, game)] or [vars(bot)]
        for value in (value for each in given for value in each.values()):
            if isinstance(value, str | Path):
                _add(files, os.path.expanduser(value))  # noqa: PTH111
        for part in parts_of(bot):
            for file in Code.of(part).files:
                _add(files, str(file))
    return bots, files


def is_users(bot: Bot) -> bool:
    """Tell whether a bot runs any code but Huerta's, and so could depend on anything."""
    modules = (module_of(part) for part in parts_of(bot))
    return not all(module and module.__name__.startswith("agents.") for module in modules)


def changed(*recorded: Files) -> str | None:
    """Name a file that is no longer as it was recorded, if there is one."""
    written = {path for files in recorded for path, digest in files.items() if digest is None}
    written |= {path for files in recorded for path in files if _is_launcher(Path(path))}
    pairs = {pair for files in recorded for pair in files.items() if pair[0] not in written}
    return next((path for path, digest in sorted(pairs) if digest_of(path) != digest), None)


def _add(files: Files, path: str, written: bool = False) -> None:
    """A path under the current folder is kept relative, so that the project may move."""
    if is_file(path) and is_users_file(file := Path(path).absolute()) and not _is_launcher(file):
        name = str(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file)
        if name not in files:
            files[name] = None if written else digest_of(name)


def _is_launcher(file: Path) -> bool:
    """The script that runs a command is no part of a bot. A bot's fingerprint has its own file."""
    script = getattr(sys.modules["__main__"], "__file__", None)
    return file.parts[-2:] == ("bin", "huerta") or file.resolve() == (
        script and Path(script).resolve()
    )


def content_of(source: BotSource, bot: Bot) -> Any:
    """Return what tells a bot from another, however it was named and wherever its files are."""
    if isinstance(source, Bot):
        return (bot.fingerprint(), vars(bot)["samples"]) if is_trained(bot) else id(bot)
    if isinstance(bot, Population) and bot.fingerprint():
        return bot.fingerprint()
    name, parameters = parsed(os.fspath(source))
    given = {
        k: digest_of(v) if is_file(str(v)) else v
        for k, v in sorted(parameters.items())
        if v is not False
    }
    if not isinstance(bot, BuiltIn) or is_trained(bot):
        trained = is_weights(name) and weights_digest(snapshot.read(weights_path(name)))
        return type(bot).__name__, bot.fingerprint(), trained, given
    return parsed(bot.label)[0], given


def is_trained(bot: Bot) -> bool:
    return isinstance(bot, BuiltIn) and hasattr(bot, "network")


def digest_of(path: str | Path) -> str:
    kept = snapshot.current().get(Path(path).absolute())
    try:
        with Path(path).open("rb") if kept is None else io.BytesIO(kept) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "missing"
