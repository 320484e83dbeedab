"""A language model as a bot: it is sent `view.prompt()`, and `view.parse` reads its reply."""

import json
import math
import re
import threading
from collections import Counter
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from agents.bots.base import Bot, Unavailable
from agents.bots.language_model.chat import GARBLED, KEY_VARIABLE, Chat, Messages, Reply, TooLong
from agents.bots.language_model.conversations import Conversation, Conversations
from agents.bots.moves import Move
from tabletop.errors import InputError, printable
from tabletop.jit import Array
from tabletop.play.view import View, Views
from tabletop.ruleset import Data
from tabletop.schema import as_whole, checked_flag, checked_real, checked_whole
from tabletop.text.prompting import asked_again, choices, prompt

NAME = "llm"
COUNTS = (
    "moves",
    "retries",
    "fallbacks",
    "prompt_tokens",
    "completion_tokens",
    "cut_off",
    "shortened",
    "overlong",
)
ATTEMPTS = 2
QUOTED = 300
"""The second asking repeats so many of the reply's last characters, so that it fits the context."""
RAMBLING = 1024
"""With no `max_tokens`, a reply of so many tokens that is cut off is the model's own fault."""
MOST_OFFERS = 200
"""Servers limit a schema's list of values, so structured output lists only the smallest offers."""
UNFINISHED = {
    "length": "was cut off; be brief",
    "content_filter": "was stopped by a filter",
    GARBLED: "was not in the format that the server expects",
}
RESERVED = {
    "messages": "are the prompt",
    "stream": "is not supported",
    "n": "is 1, since a decision has one reply",
    **dict.fromkeys(("key", "api_key"), f"would be stored in results; set {KEY_VARIABLE}"),
}
MANY_FALLBACKS = 0.1
IGNORED = {
    "shortened": "the server read too few tokens to have seen the whole prompt; give it a "
    "longer context",
    "overlong": "the server wrote more tokens than were allowed; Ollama obeys max_tokens, but not "
    "max_completion_tokens",
}


class LanguageModel(Bot):
    """An unreadable reply is asked for again once. After that it plays a random numbered choice."""

    structured = False

    def __init__(
        self,
        model: Any,
        url: str,
        temperature: float | None = None,
        max_tokens: int | None = None,
        concurrency: int = 16,
        timeout: float = 120,
        retries: int = 12,
        structured: bool = False,
        **fields: Any,
    ) -> None:
        """Any other `fields` go into each request as they are."""
        request: Data = {"model": str(model).strip()}
        if not request["model"]:
            raise InputError("must name a model", ("model",))
        if temperature is not None:
            request["temperature"] = checked_real(temperature, 0, 2, "temperature")
        if max_tokens is not None:
            request["max_tokens"] = checked_whole(max_tokens, 1, 10**7, "max_tokens")
        for key in sorted(fields.keys() & RESERVED.keys()):
            raise InputError(RESERVED[key], (key,))
        limits = (
            checked_real(timeout, 0.01, 1e5, "timeout"),
            checked_whole(retries, 0, 99, "retries"),
        )
        self._chat = Chat(url, request | dict(sorted(fields.items())), *limits)
        self.concurrency = checked_whole(concurrency, 1, 1024, "concurrency")
        self.structured = checked_flag(structured, "structured")
        self._decisions = Counter[int]()
        self.begin()

    def begin(self, file: Path | None = None, first_game: int = 0) -> None:
        """Count from zero, and keep the conversations in `file` if one is given."""
        self.usage = Counter(dict.fromkeys(COUNTS, 0))
        self._kept, self._first_game = file and Conversations(file), first_game

    def end(self, rewards: Array) -> None:
        """Give the kept conversations their games' (games, seats) rewards, and let go of them."""
        if self._kept:
            self._kept.add_rewards(self._first_game, rewards)
        self.begin()

    def fingerprint(self) -> str:
        mode = ["structured"] if self.structured else []
        return json.dumps([self._chat.url, self._chat.request, *mode])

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
        stop, failures = threading.Event(), list[Unavailable]()

        def ask(number: int) -> None:
            """After one request has failed, those under way are still heard out and kept."""
            try:
                found[number] = None if stop.is_set() else self._talk(each[number], stop)
            except Unavailable as failure:
                failures.append(failure)
                stop.set()

        with ThreadPool(min(self.concurrency, max(len(todo), 1))) as threads:
            try:
                threads.map(ask, todo, chunksize=1)
            finally:
                stop.set()
        if failures:
            raise failures[0]
        return [self._move(view, found.get(number)) for number, view in enumerate(each)]

    def _place(self, view: View) -> tuple[int, int, int]:
        game = self._first_game + view.slot // view.ruleset.num_players
        return game, view.seat, self._decisions[view.slot]

    def _talk(self, view: View, stop: threading.Event) -> Conversation:
        place = self._place(view)
        more = {"response_format": _schema(view)} if self.structured else {}
        messages, replies, actions = Messages(), list[Reply](), None
        question = prompt(view, self.structured)
        while actions is None and len(replies) < ATTEMPTS:
            asked = [*messages, {"role": "user", "content": question}]
            replies.append(reply := self._reply(asked, more, stop))
            told = {
                "content": reply.text,
                "reasoning": reply.reasoning,
                "finish_reason": reply.finish_reason,
            }
            messages = [*asked, {"role": "assistant"} | told]
            try:
                if reply.finish_reason in UNFINISHED:
                    raise InputError(f"the reply {UNFINISHED[reply.finish_reason]}")
                actions = view.parse(reply.text, strict=True)
            except InputError as error:
                question = asked_again(error, self.structured)
        read, written = map(sum, zip(*(reply[-2:] for reply in replies), strict=True))
        talk = Conversation(*place, messages, actions, read, written)
        if self._kept:
            self._kept.add(talk)
        return talk

    def _reply(self, asked: Messages, more: Data, stop: threading.Event) -> Reply:
        """If a second asking does not fit the context, the prompt is sent alone again."""
        try:
            return self._whole_reply([*map(_as_sent, asked)], more, stop)
        except TooLong:
            if len(asked) == 1:
                raise
            return self._whole_reply(asked[:1], more, stop)

    def _whole_reply(self, messages: Messages, more: Data, stop: threading.Event) -> Reply:
        """A reply that is cut off short of its allowance is no fault of the model."""
        reply, limit = self._chat.reply(messages, more, stop), self._most_tokens()
        allowed = RAMBLING if limit == math.inf else 0.95 * limit - 1
        if reply.finish_reason == "length" and 0 < reply.completion_tokens < allowed:
            raise TooLong(
                f"the server at {self._chat.url} cut a reply off at {reply.completion_tokens} "
                f"tokens, after a prompt of {reply.prompt_tokens}; give it a longer context, or "
                "set a max_tokens that fits"
            )
        return reply

    def _move(self, view: View, talk: Conversation | None) -> Move:
        """A forced move has no conversation, and is not counted."""
        self._decisions[view.slot] += 1
        if talk is None:
            return view.legal_actions
        endings = [each.get("finish_reason") for each in talk.messages[1::2]]
        counted = len(endings) - endings.count(GARBLED)
        least_read = counted * _least_tokens(talk.messages[0]["content"])
        self.usage.update(
            moves=1,
            retries=len(endings) - 1,
            fallbacks=int(talk.actions is None),
            prompt_tokens=talk.prompt_tokens,
            completion_tokens=talk.completion_tokens,
            cut_off=endings.count("length"),
            shortened=int(0 < talk.prompt_tokens < least_read),
            overlong=int(talk.completion_tokens > len(endings) * self._most_tokens()),
        )
        return talk.actions or int(self.rng.choice(choices(view)))

    def _most_tokens(self) -> float:
        limits = (self._chat.request.get(key) for key in ("max_tokens", "max_completion_tokens"))
        return min(filter(None, map(as_whole, limits)), default=math.inf)


def _least_tokens(text: str) -> float:
    """Tokenizers do not join two words, numbers or closing marks. A tenth is allowed for those
    that do."""
    return 0.9 * len(re.findall(r"[^\W\d]+|\d+|[^\w\s]+(?=\s)", text))


def _as_sent(message: dict[str, str]) -> dict[str, str]:
    """Some servers refuse a message that is empty."""
    if message["role"] == "user":
        return message
    return {"role": "assistant", "content": message["content"][-QUOTED:] or " "}


def _schema(view: View) -> Data:
    """Return the `response_format` under which a reply can only name a legal move."""
    offers = sorted(view.offers(), key=lambda offer: len(offer.actions))[:MOST_OFFERS]
    moves = [f"{n}. {printable(view.action_name(each))}" for n, each in enumerate(choices(view), 1)]
    answer = {"type": "string", "enum": moves + [offer.words() for offer in offers]}
    fields = {"reasoning": {"type": "string"}, "answer": answer}
    schema = {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "move", "strict": True, "schema": schema},
    }


def without_delivery(label: str) -> str:
    """Drop the parameters that change how a model is asked, and not what it says."""
    if not (found := re.match(rf"(?i){NAME}:", label)):
        return label
    parameters = re.split(r",(?=\s*\w+\s*=)", label[found.end() :])
    kept = (
        each for each in parameters if not re.match(r"\s*(concurrency|timeout|retries)\s*=", each)
    )
    return found[0] + ",".join(kept)


def reported(models: Data) -> Data:
    """Return these models' counts for a result, with an alert for each that casts doubt on it."""
    alerts = [
        f"{usage['fallbacks'] / usage['moves']:.0%} of the moves of {name} were random fallbacks, "
        "so its results are not the model's own"
        for name, usage in models.items()
        if usage["fallbacks"] > MANY_FALLBACKS * usage["moves"]
    ]
    alerts += [
        f"in {usage[key]:,} of the moves of {name}, {problem}"
        for name, usage in models.items()
        for key, problem in IGNORED.items()
        if usage.get(key)
    ]
    return {
        key: each for key, each in {"language_models": models, "alerts": alerts}.items() if each
    }


def models_among(bots: Sequence[Bot]) -> dict[int, LanguageModel]:
    """Return the language models by their places among these bots."""
    return {number: bot for number, bot in enumerate(bots) if isinstance(bot, LanguageModel)}
