"""A bot's play as JSONL, in TRL's format: a `prompt`, and the `completion` that plays its move."""

import contextlib
import hashlib
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from agents import migrations
from agents.bots.language_model import without_delivery
from tabletop.errors import InputError
from tabletop.play.view import View
from tabletop.ruleset import Data
from tabletop.storage.folders import locked
from tabletop.storage.formats import heading
from tabletop.system.atomic import naming, replacing

Watch = Callable[[View, list[int]], None]
"""It is shown each view of the bot's, and the actions that the bot plays there."""


class _Moves:
    """Joins the steps of each offer into one move. A withdrawn offer has no reply."""

    def __init__(self) -> None:
        self.moves: list[tuple[View, list[int]]] = []

    def __call__(self, view: View, actions: list[int]) -> None:
        macros = view.ruleset.macros
        if macros and macros.give_up in view.legal_actions:
            self.moves[-1][1].extend(actions)
        else:
            self.moves.append((view, list(actions)))

    def chats(self) -> list[Data]:
        chats = []
        for view, actions in self.moves:
            with contextlib.suppress(InputError):
                if len(view.legal_actions) > 1:
                    prompt = [{"role": "user", "content": view.prompt()}]
                    completion = [{"role": "assistant", "content": view.reply(actions)}]
                    chats.append({"prompt": prompt, "completion": completion, "seat": view.seat})
        return chats


def write_chats(
    file: Path,
    about: Data,
    games: int,
    play: Callable[[int, Watch], Any],
    progress: Callable[[int, int], None],
) -> Data:
    """A file that the same command began goes on from its last game, which may be cut short."""
    alike = about | {"bot": without_delivery(about["bot"]), "huerta": None}
    source = hashlib.sha256(json.dumps(alike, sort_keys=True).encode()).hexdigest()[:12]
    file.parent.mkdir(parents=True, exist_ok=True)
    lock = locked(file.with_name(f".{file.name}.lock"), f"another process is writing {file}")
    with lock, naming(file):
        first, lines = _rewind(file, source, games)
        with file.open("ab") as out:
            for number in range(first, games):
                episode = play(number, moves := _Moves())
                facts: Data = {
                    "game_number": number,
                    "reward": float(sum(episode.arrays["rewards"])),
                }
                facts |= heading("chat", about["version"])
                facts |= {"bot": about["bot"], "source": source}
                chats = moves.chats()
                out.write("".join(json.dumps(chat | facts) + "\n" for chat in chats).encode())
                lines += len(chats)
                progress(number + 1, games)
    return {
        "path": str(file),
        "episodes": games,
        "steps": lines,
        "megabytes": file.stat().st_size / 1e6,
    }


def _rewind(file: Path, source: str, games: int) -> tuple[int, int]:
    """Drop the last game that a file has begun. Return its number, and the lines before it.

    The other lines are written again in today's format, since a file can have only one.
    """
    if not file.exists():
        return 0, 0
    last = max((chat["game_number"] for chat in _stored(file, source)), default=0)
    if last >= games:
        raise InputError(f"{file} has more than {games:,} games already")
    lines = 0
    with replacing(file) as out:
        for chat in _stored(file, source):
            if chat["game_number"] < last:
                out.write(json.dumps(migrations.chat(chat)).encode() + b"\n")
                lines += 1
    return last, lines


def _stored(file: Path, source: str) -> Iterator[Data]:
    """Yield a file's lines, but for one that a crash has cut short."""
    with file.open("rb") as stored:
        for line in stored:
            if not line.endswith(b"\n") and line.startswith((b'{"prompt"', b'{"messages"')):
                return
            try:
                is_ours = (chat := json.loads(line))["source"] == source
            except (ValueError, LookupError, TypeError):
                is_ours = False
            if not is_ours:
                raise InputError(f"{file} holds other data; choose another --name")
            yield chat
