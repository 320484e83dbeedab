"""A client of one model on a server that speaks OpenAI's chat API."""

import contextlib
import email.utils
import functools
import os
import random
import re
import threading
import time
import urllib.parse
from typing import Any, NamedTuple

from agents.bots.base import Unavailable
from agents.bots.language_model.crowding import queue_for
from agents.user_code.running import described
from tabletop.errors import InputError
from tabletop.ruleset import Data
from tabletop.schema import as_whole, checked_real
from tabletop.system.extras import require

KEY_VARIABLE = "OPENAI_API_KEY"
SHORTEST_KEY = 8
"""A shorter key is a placeholder for a server that needs none, and may be part of any word."""

PASSING = {408, 409, 425, 429, *range(500, 600)}
"""A request that fails with one of these statuses may succeed later."""
QUICK_TRIES = 4
"""So many further tries follow the server's own advice on how long to wait."""
LONGEST_WAIT, MOST_TOKENS = 30, 10**8
COUNTED = "prompt", "completion", "total"
GARBLED = "garbled"
"""The `finish_reason` of a reply that the server could not parse, and so did not pass on."""
_GARBLED = re.compile(r"Failed to parse input at pos|produced output that does not match")
"""llama.cpp says so with the status 500, though the fault is the model's."""
_TOO_LONG = re.compile(r"context[ _](length|size|window)|too long|too many tokens", re.IGNORECASE)

Messages = list[dict[str, str]]
_answered: set[str] = set()
"""Addresses that have replied once, so that silence or nonsense is a passing fault."""


class Reply(NamedTuple):
    text: str
    reasoning: str
    finish_reason: str
    prompt_tokens: int
    completion_tokens: int


class TooLong(Unavailable):
    """The request does not fit the model's context."""


class _Failure(Exception):
    def __init__(self, reason: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(reason)
        self.status, self.wait = status, wait


class Chat:
    _replies = 0

    def __init__(self, url: Any, request: Data, timeout: float, retries: int) -> None:
        """`request` has the model's name and the other fields that every request carries."""
        require("llm", "a language-model bot", "openai")
        self.url, self.request = _checked_url(url), request
        self._limits: Data = {"timeout": timeout, "max_retries": retries}
        _key()

    def __getstate__(self) -> Data:
        return {name: value for name, value in vars(self).items() if name != "_client"}

    @functools.cached_property
    def _client(self) -> Any:
        import openai

        limits = self._limits | {"max_retries": 0}  # it would miss the errors inside a 200
        return openai.OpenAI(base_url=self.url, api_key=_key() or "none", **limits)

    def reply(self, messages: Messages, more: Data, stop: threading.Event) -> Reply:
        """Ask, with `more` fields. Passing faults are waited out, unless `stop` is set."""
        tries, queue = 0, queue_for(self.url)
        while True:
            replies_before = self._replies
            try:
                with queue.turn() as room:
                    reply = self._asked({"messages": messages} | self.request | more)
                break
            except _Failure as failure:
                # A server with few slots queues requests. One that timed out there gets a free try.
                was_queued = failure.status == 408 and self._replies > replies_before
                if failure.status == 500 and _TOO_LONG.search(str(failure)):
                    was_queued = queue.narrow(room)
                wait = 0 if was_queued else self._wait_after(failure, tries)
                tries += not was_queued
                if wait is None or stop.wait(wait):
                    raise self._error(failure) from None
        _answered.add(self.url)
        self._replies += 1
        return reply

    def _wait_after(self, failure: _Failure, tries: int) -> float | None:
        """Return None if another try is pointless. An address may be a mistake until it answers."""
        unknown = failure.status is None
        passing = failure.status in PASSING or failure.wait is not None
        patient = passing or (unknown and self.url in _answered)
        if tries >= self._limits["max_retries"] or not (patient or (unknown and tries < 2)):
            return None
        growing = min(2.0 ** (tries - 1), LONGEST_WAIT) * random.Random().uniform(1, 1.25)
        advised = min(failure.wait or 0, 4 * LONGEST_WAIT)
        return advised if advised and tries < QUICK_TRIES else max(advised, growing)

    def _asked(self, request: Data) -> Reply:
        import openai

        try:
            body = self._client.post("/chat/completions", body=request, cast_to=object)
        except openai.APIStatusError as error:
            if error.status_code == 500 and _GARBLED.search(str(error.body)):
                return Reply("", "", GARBLED, 0, 0)
            spent = "insufficient_quota" in (error.code, error.type)  # OpenAI's 429 for no credit
            status = 402 if spent else error.status_code
            raise _Failure(
                f"status {error.status_code}: {error.body}",
                status,
                _advised(error.response.headers),
            ) from None
        except Exception as error:
            raise _Failure(
                described(error), 408 if isinstance(error, openai.APITimeoutError) else None
            ) from None
        try:
            return _reply_in(body)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise _Failure(f"its answer is no chat completion: {body!r}") from None

    def _error(self, failure: _Failure) -> Unavailable:
        model, reason = self.request["model"], _without_key(str(failure))[:300]
        too_long = failure.status == 413 or (
            failure.status in (400, 422, 500) and _TOO_LONG.search(reason)
        )
        kind = TooLong if too_long else Unavailable
        return kind(f"the model {model} at {self.url} gave no reply ({reason})")


def _advised(headers: Any) -> float | None:
    """Return how long the server asks us to wait. It may say so in seconds, or as a date."""
    for name, unit in (("retry-after-ms", 1e-3), ("retry-after", 1)):
        with contextlib.suppress(InputError):
            return unit * checked_real(headers.get(name), 0, 1e9)
    date = email.utils.parsedate_tz(headers.get("retry-after") or "")
    return date and max(email.utils.mktime_tz(date) - time.time(), 0)


def _reply_in(body: Any) -> Reply:
    """A gateway reports its provider's failure inside an answer whose status is 200."""
    choice = (body.get("choices") or [{}])[0]
    finish = str(choice.get("finish_reason") or "stop")
    if (error := body.get("error") or choice.get("error")) or finish in ("error", "abort"):
        code = as_whole(error.get("code")) if isinstance(error, dict) else None
        raise _Failure(f"it reports {error or finish!r}", code if code in range(400, 600) else 502)
    message, usage = choice["message"], body.get("usage")
    parts = message.get("content") or message.get("refusal") or ""
    parts = [{"text": parts}] if isinstance(parts, str) else parts
    said = [part.get("text", "") for part in parts if part.get("type", "text") == "text"]
    thought = [message.get("reasoning") or message.get("reasoning_content") or ""]
    thought += [part for part in parts if part.get("type", "text") != "text"]
    text, reasoning = (
        _without_key("".join(map(str, each)).encode(errors="replace").decode())
        for each in (said, thought)
    )
    usage = usage if isinstance(usage, dict) else {}
    read, written, total = (token_count(usage.get(f"{name}_tokens")) for name in COUNTED)
    if read:  # some servers count hidden reasoning only in the total
        written = max(written, total - read)
    return Reply(text, reasoning, _without_key(finish)[:40], read, written)


def token_count(claimed: Any) -> int:
    """A count that no request can have is taken as 0."""
    count = as_whole(claimed) or 0
    return count if 0 <= count <= MOST_TOKENS else 0


def _key() -> str:
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{KEY_VARIABLE} has a character that no key has")
    return key


def _without_key(text: str) -> str:
    """A server may repeat the key, as some do when they refuse it."""
    key = _key()
    return text.replace(key, "[key]") if len(key) >= SHORTEST_KEY else text


def _checked_url(url: Any) -> str:
    """Results store the address, so it may hold no secret. The errors do not repeat it."""
    try:
        parts = urllib.parse.urlsplit(str(url))
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not str(url).isprintable():
        raise InputError("must be a whole address, such as http://localhost:8000/v1", ("url",))
    if "@" in parts.netloc or parts.query:
        raise InputError(f"may hold no password or query; a key goes in {KEY_VARIABLE}", ("url",))
    return str(url)
