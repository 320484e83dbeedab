"""The files of a user's bots, packed for a machine that does not have them."""

import atexit
import functools
import hashlib
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from agents import loading
from agents.bot import Bot, BuiltIn
from agents.games import entry_for
from tabletop.errors import InputError

MAX_BYTES = 500_000_000
_OWN = Path(__file__).resolve().parent.parent
_OWN_PACKAGES = "tabletop", "farming_env", "compost_env", "agents", "train", "huerta"


class Parcel(NamedTuple):
    files: dict[str, bytes]
    """By a relative path, the first part of which stands for one of the sender's folders."""
    places: dict[str, str]
    """For each path that a bot's name holds, its file's path in the parcel."""

    @classmethod
    def of(cls, sources: Iterable[loading.BotSource], game: str) -> "Parcel":
        """Weights, a bot's own code and what it imports from beside it, and files among its
        parameters. Nothing else leaves the machine."""
        wanted: dict[tuple[Path, Path], str | None] = {}
        for source in sources:
            bot = loading.load(source, game)
            if not isinstance(bot, BuiltIn):
                wanted = dict.fromkeys(_code_of(bot)) | wanted
            if not isinstance(source, Bot):
                name, parameters = loading.parsed(str(source))
                name = name if isinstance(bot, BuiltIn) else name.rpartition(":")[0]
                if loading.built_in(name, entry_for(game)) is None:
                    wanted |= _named_files([name, *parameters.values()], name)
        if sum(file.stat().st_size for _, file in wanted) > MAX_BYTES:
            raise InputError(f"the bots' files pass the limit of {MAX_BYTES:,} bytes")
        roots = list(dict.fromkeys(root for root, _ in wanted))
        paths = {
            (root, file): f"{roots.index(root)}/{file.relative_to(root).as_posix()}"
            for root, file in wanted
        }
        return cls(
            {path: file.read_bytes() for (_, file), path in paths.items()},
            {name: paths[key] for key, name in wanted.items() if name is not None},
        )

    def deliver(self) -> None:
        """From now on, bots that are loaded in this process come from the parcel."""
        folder = _scratch() / hashlib.sha256(pickle.dumps(self)).hexdigest()[:16]
        if not folder.exists():
            for path, content in self.files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            sys.path += sorted({str(folder / path.partition("/")[0]) for path in self.files})
        loading.DELIVERED.clear()
        loading.DELIVERED.update({name: str(folder / path) for name, path in self.places.items()})


@functools.cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="huerta-bots-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _named_files(names: list[Any], bot: str) -> dict[tuple[Path, Path], str | None]:
    found: dict[tuple[Path, Path], str | None] = {}
    for name in names:
        if isinstance(name, str):
            file = Path(name).expanduser()
            file = file / loading.WEIGHTS_FILE if name == bot and loading.is_folder(name) else file
            if loading.is_file(str(file)):
                found[file.resolve().parent, file.resolve()] = name
    return found


def _code_of(bot: Bot) -> list[tuple[Path, Path]]:
    """Each file with the folder that it is imported from. Installed packages stay behind."""
    module = sys.modules.get(type(bot).__module__)
    if (file := _source_file(module)) is None:
        return []
    depth = type(bot).__module__.count(".") + (file.name == "__init__.py")
    root = file.parents[depth]
    imported = (_source_file(each) for each in list(sys.modules.values()))
    return sorted({(root, each) for each in imported if each and each.is_relative_to(root)})


def _source_file(module: Any) -> Path | None:
    name = vars(module).get("__file__") if hasattr(module, "__dict__") else None
    if not isinstance(name, str) or not name.endswith(".py") or not loading.is_file(name):
        return None
    file = Path(name).resolve()
    ours = any(file.is_relative_to(_OWN / package) for package in _OWN_PACKAGES)
    installed = {"site-packages", "dist-packages"} & set(file.parts)
    standard = file.is_relative_to(Path(shutil.__file__).resolve().parent)
    return None if ours or installed or standard else file
