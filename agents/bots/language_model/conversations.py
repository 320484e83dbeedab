"""A language model's conversations in a file. A resumed run takes its replies from there."""

import contextlib
import json
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agents.bots.base import Unavailable
from agents.bots.language_model.chat import Messages, token_count
from tabletop.jit import Array
from tabletop.storage.formats import heading, without_heading
from tabletop.system.atomic import write_atomically
from tabletop.text.prompting import position_in

_WRITING = threading.Lock()


class Conversation(NamedTuple):
    """A conversation is about one decision."""

    game: int
    seat: int
    decision: int
    """So many of the seat's decisions in this game came before."""
    messages: Messages
    """A reply also has its `finish_reason`, and any `reasoning` that the server gave apart."""
    actions: list[int] | None
    """None if no reply could be read, so that the fallback played."""
    prompt_tokens: int
    completion_tokens: int
    reward: float | None = None
    """The seat was paid this, once its game had ended."""


class Conversations:
    """The file has one conversation on each line, as JSON."""

    def __init__(self, file: Path) -> None:
        self._file, self._stored = file, dict[tuple[int, ...], Conversation]()
        content = file.read_bytes() if file.exists() else b""
        self._cut_off = not content.endswith(b"\n") and bool(content)
        for line in content.splitlines():
            with contextlib.suppress(ValueError, TypeError):  # a full disk may have cut it off
                fields = without_heading(json.loads(line), "conversation")
                fields |= {key: token_count(n) for key, n in fields.items() if "tokens" in key}
                stored = Conversation(**fields)
                self._stored[stored[:3]] = stored

    def find(self, game: int, seat: int, decision: int, prompt: str) -> Conversation | None:
        stored = self._stored.get((game, seat, decision))
        is_same = stored and position_in(stored.messages[0]["content"]) == position_in(prompt)
        return stored if is_same else None

    def add(self, conversation: Conversation) -> None:
        """Any thread may call this."""
        with _WRITING, self._writing(), self._file.open("a", encoding="utf-8") as file:
            file.write(("\n" if self._cut_off else "") + _line(conversation))
            self._cut_off, self._stored[conversation[:3]] = False, conversation

    def add_rewards(self, first_game: int, rewards: Array) -> None:
        """`rewards` is (games, seats), from `first_game` on."""
        paid = (
            each._replace(reward=float(rewards[each.game - first_game, each.seat]))
            for _, each in sorted(self._stored.items())
        )
        if self._stored:
            with self._writing():
                write_atomically(self._file, "".join(map(_line, paid)))

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            self._file.parent.mkdir(exist_ok=True)
            yield
        except OSError as error:  # a full disk must not count as the bot's forfeit
            raise Unavailable(f"cannot write {self._file}: {error.strerror}") from None


def _line(conversation: Conversation) -> str:
    return json.dumps(heading("conversation") | conversation._asdict()) + "\n"
