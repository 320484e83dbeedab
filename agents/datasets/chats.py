"""A bot's play as chat-format JSONL: each line has a prompt, and the reply that plays its move."""

import contextlib
import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from agents.bots.language_model import without_delivery
from tabletop.errors import InputError
from tabletop.play.view import View
from tabletop.ruleset import Data
from tabletop.storage.folders import locked
from tabletop.storage.formats import heading
from tabletop.system.atomic import naming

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
                said = {"user": view.prompt(), "assistant": view.reply(actions)}
                messages = [{"role": role, "content": text} for role, text in said.items()]
                chats += [{"messages": messages, "seat": view.seat}] * (len(view.legal_actions) > 1)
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
    with lock, naming(file), file.open("a+b") as out:
        first, size, lines = _resume_point(out, file, source)
        if first >= games:
            raise InputError(f"{file} has more than {games:,} games already")
        out.truncate(size)
        for number in range(first, games):
            episode = play(number, moves := _Moves())
            facts: Data = {"game_number": number, "reward": float(sum(episode.arrays["rewards"]))}
            facts |= heading("chat", about["version"]) | {"bot": about["bot"], "source": source}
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


def _resume_point(stored: Any, file: Path, source: str) -> tuple[int, int, int]:
    """Return the last game that the file has begun, and the bytes and lines before that game."""
    point, size = (0, 0, 0), 0
    stored.seek(0)
    for count, line in enumerate(stored):
        try:
            chat = (
                json.loads(line)
                if line.endswith(b"\n") or not line.startswith(b'{"messages"')
                else None
            )
            if chat and chat["source"] != source:
                raise ValueError
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{file} holds other data; choose another --name") from None
        if chat and chat["game_number"] > point[0]:
            point = chat["game_number"], size, count
        size += len(line)
    return point
