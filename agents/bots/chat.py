"""A client of one model on a server that speaks OpenAI's chat API."""

import functools
import os
import urllib.parse
from typing import Any, NamedTuple

from agents.bots.base import Unavailable
from agents.user_code.running import described
from tabletop.errors import InputError
from tabletop.extras import require
from tabletop.ruleset import Data

KEY_VARIABLE = "OPENAI_API_KEY"
SHORTEST_KEY = 8
"""A shorter key is a placeholder for a server that needs none, and may be part of any word."""

Messages = list[dict[str, str]]


class Reply(NamedTuple):
    text: str
    prompt_tokens: int
    completion_tokens: int


class Chat:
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

        return openai.OpenAI(base_url=self.url, api_key=_key() or "none", **self._limits)

    def reply(self, messages: Messages) -> Reply:
        """The client itself waits and asks again after a time-out, a rate limit or a 5xx status."""
        try:
            answer = self._client.chat.completions.create(messages=messages, **self.request)
        except Exception as error:
            raise self._failure(described(error)) from None
        try:
            text = answer.choices[0].message.content or ""
            if isinstance(text, list):  # some servers send it in parts
                text = "".join(part.get("text", "") for part in text)
            tokens = [int(getattr(answer.usage, name, 0) or 0) for name in Reply._fields[1:]]
            return Reply(_without_key(text.encode(errors="replace").decode()), *tokens)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise self._failure(f"its answer is no chat completion: {answer!r}") from None

    def _failure(self, reason: str) -> Unavailable:
        model, reason = self.request["model"], _without_key(reason)[:300]
        return Unavailable(f"the model {model} at {self.url} gave no reply ({reason})")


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
