"""A language model as a bot: it is sent `view.prompt()`, and `view.parse` reads its reply."""

import functools
import json
from collections import Counter
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from agents.bots.base import Bot
from agents.bots.chat import Chat
from agents.bots.conversations import Conversation, Conversations
from agents.bots.moves import Move
from tabletop.errors import InputError
from tabletop.prompting import HOW_TO_REPLY, choices
from tabletop.ruleset import Data
from tabletop.schema import checked_real, checked_whole
from tabletop.view import View, Views

NAME = "llm"
COUNTS = "moves", "retries", "fallbacks", "prompt_tokens", "completion_tokens"
ATTEMPTS = 2


class LanguageModel(Bot):
    """An unreadable reply is asked for again once. After that it plays a random numbered choice."""

    def __init__(
        self,
        model: Any,
        url: str,
        temperature: float | None = None,
        max_tokens: int | None = None,
        concurrency: int = 16,
        timeout: float = 120,
        retries: int = 4,
    ) -> None:
        request: Data = {"model": str(model).strip()}
        if not request["model"]:
            raise InputError("must name a model", ("model",))
        if temperature is not None:
            request["temperature"] = checked_real(temperature, 0, 2, "temperature")
        if max_tokens is not None:
            request["max_tokens"] = checked_whole(max_tokens, 1, 10**7, "max_tokens")
        limits = (
            checked_real(timeout, 0.01, 1e5, "timeout"),
            checked_whole(retries, 0, 99, "retries"),
        )
        self._chat = Chat(url, request, *limits)
        self.concurrency = checked_whole(concurrency, 1, 1024, "concurrency")
        self._decisions = Counter[int]()
        self.begin()

    def begin(self, file: Path | None = None, first_game: int = 0) -> None:
        """Count from zero, and keep the conversations in `file` if one is given."""
        self.usage = Counter(dict.fromkeys(COUNTS, 0))
        self._kept, self._first_game = file and Conversations(file), first_game

    def fingerprint(self) -> str:
        return json.dumps([self._chat.url, self._chat.request])

    def reset(self, slot: int) -> None:
        self._decisions[slot] = 0

    def act_batch(self, views: Views) -> list[Move]:
        each = list(views)
        if idle := [view.seat for view in each if not view.legal_actions]:
            raise InputError(f"seat {idle[0]} has no decision to make")
        found = {
            number: self._kept.find(*self._place(view), view.prompt()) if self._kept else None
            for number, view in enumerate(each)
            if len(view.legal_actions) > 1
        }
        todo = [number for number, stored in found.items() if stored is None]
        with ThreadPool(min(self.concurrency, max(len(todo), 1))) as threads:
            for number, talk in threads.imap_unordered(functools.partial(self._ask, each), todo):
                found[number] = talk
                if self._kept:
                    self._kept.add(talk)
        return [self._move(view, found.get(number)) for number, view in enumerate(each)]

    def _place(self, view: View) -> tuple[int, int, int]:
        game = self._first_game + view.slot // view.ruleset.num_players
        return game, view.seat, self._decisions[view.slot]

    def _ask(self, views: list[View], number: int) -> tuple[int, Conversation]:
        view, actions, read, written = views[number], None, 0, 0
        messages, question = [], view.prompt()
        for _ in range(ATTEMPTS):
            messages.append({"role": "user", "content": question})
            reply = self._chat.reply(messages)
            # Some servers refuse a message that is empty.
            messages.append({"role": "assistant", "content": reply.text or " "})
            read, written = read + reply.prompt_tokens, written + reply.completion_tokens
            try:
                actions = view.parse(reply.text)
                break
            except InputError as error:
                question = f"That could not be played: {error}. {HOW_TO_REPLY}."
        return number, Conversation(*self._place(view), messages, actions, read, written)

    def _move(self, view: View, talk: Conversation | None) -> Move:
        """A forced move has no conversation, and is not counted."""
        self._decisions[view.slot] += 1
        if talk is None:
            return view.legal_actions
        counts = 1, len(talk.messages) // 2 - 1, int(talk.actions is None), *talk[-2:]
        self.usage.update(dict(zip(COUNTS, counts, strict=True)))
        return talk.actions or int(self.rng.choice(choices(view)))


def models_among(bots: Sequence[Bot]) -> dict[int, LanguageModel]:
    """Return the language models by their places among these bots."""
    return {number: bot for number, bot in enumerate(bots) if isinstance(bot, LanguageModel)}
