"""A language model's conversations in a file. A resumed run takes its replies from there."""

import contextlib
import json
from pathlib import Path
from typing import NamedTuple

from agents.bots.base import Unavailable
from agents.bots.chat import Messages
from tabletop.formats import heading, without_heading
from tabletop.ruleset import Data


class Conversation(NamedTuple):
    """A conversation is about one decision."""

    game: int
    seat: int
    decision: int
    """So many of the seat's decisions in this game came before."""
    messages: Messages
    actions: list[int] | None
    """This is None if no reply could be read, so that the fallback played."""
    prompt_tokens: int
    completion_tokens: int


class Conversations:
    """The file has one conversation on each line, as JSON."""

    def __init__(self, file: Path) -> None:
        self._file, self._stored = file, dict[tuple[int, ...], Conversation]()
        content = file.read_bytes() if file.exists() else b""
        self._cut_off = not content.endswith(b"\n") and bool(content)
        for line in content.splitlines():
            with contextlib.suppress(ValueError, TypeError):  # a full disk may have cut it off
                stored = Conversation(**without_heading(json.loads(line), "conversation"))
                self._stored[stored[:3]] = stored

    def find(self, game: int, seat: int, decision: int, prompt: str) -> Conversation | None:
        stored = self._stored.pop((game, seat, decision), None)
        return stored if stored and stored.messages[0]["content"] == prompt else None

    def add(self, conversation: Conversation) -> None:
        line: Data = heading("conversation") | conversation._asdict()
        try:
            self._file.parent.mkdir(exist_ok=True)
            with self._file.open("a", encoding="utf-8") as file:
                file.write(("\n" if self._cut_off else "") + json.dumps(line) + "\n")
        except OSError as error:  # a full disk must not count as the bot's forfeit
            raise Unavailable(f"cannot write {self._file}: {error.strerror}") from None
        self._cut_off = False
