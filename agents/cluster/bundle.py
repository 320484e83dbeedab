"""The files of a user's bots, plug-ins and games, packed for a machine that does not have them."""

import atexit
import functools
import hashlib
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from agents.bots.base import parts_of
from agents.loading import names
from agents.loading.bots import BotSource, bots_within, files_within, load
from agents.registry import Entry, entry_for
from agents.user_code import snapshot
from agents.user_code.code import Code
from agents.user_code.importing import DELIVERED, Plugin
from agents.user_code.locating import is_users_file
from tabletop.errors import InputError

MAX_BYTES = 500_000_000


class Bundle(NamedTuple):
    files: dict[str, bytes]
    """The keys are relative paths, whose first part stands for one of the sender's folders."""
    places: dict[str, str]
    """Maps each path that the user named to its file's path in the bundle."""

    @classmethod
    def of(
        cls,
        sources: Iterable[BotSource],
        game: str,
        plugins: Iterable[Plugin] = (),
        weights: Mapping[str, Path] | None = None,
    ) -> "Bundle":
        """Pack weights, the user's code with what it imports from beside it, the files among a
        bot's parameters, and these `weights` by name. Nothing else leaves the machine."""
        entry = entry_for(game)
        code: list[Any] = [entry.game, *entry.bots.values(), *(each.load() for each in plugins)]
        named = dict(weights or {})
        for source in sources:
            bot = load(source, game, reuse_anyway=True)  # it was checked on entry
            code += parts_of(bot)
            named |= {file: Path(file).expanduser() for file in files_within(source, game)}
            for text in bots_within(source, game):
                named |= _paths_in(text, entry)
        places = {
            name: (file.resolve().parent, file.resolve())
            for name, file in named.items()
            if names.is_file(str(file))
        }
        modules = [
            (root.resolve(), file.resolve())
            for root, files, _ in map(Code.of, code)
            for file in files
            if root and is_users_file(file)
        ]
        packed = list(dict.fromkeys([*modules, *places.values()]))
        if sum(file.stat().st_size for _, file in packed) > MAX_BYTES:
            raise InputError(f"the files to send pass the limit of {MAX_BYTES:,} bytes")
        roots = list(dict.fromkeys(root for root, _ in packed))
        paths = {
            (root, file): f"{roots.index(root)}/{file.relative_to(root).as_posix()}"
            for root, file in packed
        }
        return cls(
            {path: snapshot.read(file) for (_, file), path in paths.items()},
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


def _paths_in(text: str, entry: Entry) -> dict[str, Path]:
    """Return what may be a path in a bot's name or parameters, with the file that each means."""
    name, parameters = names.parsed(text)
    if entry.built_in(name) or entry.population(name):
        return {}
    if names.is_weights(name):
        code = (
            v.rpartition(":")[0] for k, v in parameters.items() if k in ("network", "algorithm")
        )
        return {name: names.weights_path(name)} | {each: Path(each).expanduser() for each in code}
    if name.startswith(names.SB3):
        statistics = [each for each in [parameters.get("normalize")] if isinstance(each, str)]
        files = {each: Path(each).expanduser() for each in statistics}
        return files | {name.removeprefix(names.SB3): names.sb3_path(name)}
    paths = [name.rpartition(":")[0], *(v for v in parameters.values() if isinstance(v, str))]
    return {each: Path(os.path.expanduser(each)) for each in paths}  # noqa: PTH111


@functools.cache
def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="huerta-bots-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
