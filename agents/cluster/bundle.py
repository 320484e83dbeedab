"""The files of a user's bots, plug-ins and games, packed for a machine that does not have them."""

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
from agents.bots.base import Bot, BuiltIn
from agents.registry import entry_for
from agents.user_code import DELIVERED, Plugin, module_of
from tabletop.errors import InputError

MAX_BYTES = 500_000_000
_OWN = Path(__file__).resolve().parents[2]
_OWN_PACKAGES = "tabletop", "farming_env", "compost_env", "agents", "train", "huerta"


class Bundle(NamedTuple):
    files: dict[str, bytes]
    """The keys are relative paths, whose first part stands for one of the sender's folders."""
    places: dict[str, str]
    """This maps each path that the user named to its file's path in the bundle."""

    @classmethod
    def of(
        cls,
        sources: Iterable[loading.BotSource],
        game: str,
        plugins: Iterable[Plugin] = (),
        weights: Iterable[str] = (),
    ) -> "Bundle":
        """Pack weights, the user's code with what it imports from beside it, the files among a
        bot's parameters, and these runs' `weights`. Nothing else leaves the machine."""
        entry, plugins = entry_for(game), list(plugins)
        named = {name: str(loading.weights_path(name)) for name in weights}
        code: list[Any] = [entry.game, *entry.bots.values()]
        for source in sources:
            bot = loading.load(source, game)
            code += [bot, getattr(bot, "network", bot)]
            if isinstance(source, Bot):
                continue
            name, parameters = loading.parsed(str(source))
            if entry.built_in(name) is not None:
                continue
            named |= {value: value for value in parameters.values() if isinstance(value, str)}
            if isinstance(bot, BuiltIn):  # a trained agent
                named[name] = str(loading.weights_path(name))
                if "network" in parameters:
                    plugins.append(Plugin(parameters["network"], "network"))
                    name = parameters["network"]
            named.setdefault(name.rpartition(":")[0], name.rpartition(":")[0])
        code += [plugin.load() for plugin in plugins]
        named |= {plugin.source: plugin.source for plugin in plugins}
        wanted = {name: Path(path).expanduser() for name, path in named.items()}
        places = {
            name: (file.resolve().parent, file.resolve())
            for name, file in wanted.items()
            if loading.is_file(str(file))
        }
        packed = list(
            dict.fromkeys([*(each for c in code for each in _code_of(c)), *places.values()])
        )
        if sum(file.stat().st_size for _, file in packed) > MAX_BYTES:
            raise InputError(f"the files to send pass the limit of {MAX_BYTES:,} bytes")
        roots = list(dict.fromkeys(root for root, _ in packed))
        paths = {
            (root, file): f"{roots.index(root)}/{file.relative_to(root).as_posix()}"
            for root, file in packed
        }
        return cls(
            {path: file.read_bytes() for (_, file), path in paths.items()},
            {name: paths[place] for name, place in places.items()},
        )

    def deliver(self) -> None:
        """From now on, bots that are loaded in this process come from the bundle."""
        folder = _scratch() / hashlib.sha256(pickle.dumps(self)).hexdigest()[:16]
        if not folder.exists():
            for path, content in self.files.items():
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            sys.path += sorted({str(folder / path.partition("/")[0]) for path in self.files})
        DELIVERED.clear()
        DELIVERED.update({name: str(folder / path) for name, path in self.places.items()})


@functools.cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="huerta-bots-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _code_of(thing: Any) -> list[tuple[Path, Path]]:
    """Return each file with the folder that it is imported from. Installed packages stay behind."""
    module = module_of(thing)
    if module is None or (file := _source_file(module)) is None:
        return []
    depth = module.__name__.count(".") + (file.name == "__init__.py")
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
