"""Tells which moves a short phrase could mean: a choice's number, its words, or a whole offer."""

import functools
import re
import unicodedata

from tabletop.errors import InputError, printable
from tabletop.guide import Decision
from tabletop.text.prompting import choices

Move = tuple[int, ...]

_MARK = 0xE000
"""An action's whole name is replaced by one private character, from this one on."""
_MARKS = "\ue000-\ue0ff"
_WORD = re.compile(rf"(?:(?<!\w)-)?[0-9]+(?:\.[0-9]+)?|[{_MARKS}]|[^\W0-9_]+")
_CARDINALS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_CARDINALS += " fifteen sixteen seventeen eighteen nineteen twenty"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMBERS = {word: str(number) for number, word in enumerate(_CARDINALS.split())}
_PLACES = {word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)}
_SAME = {"player": "seat", "slot": "space"}
_SMALL = {"the", "a", "an", "please"}
_LEAD_IN = re.compile(
    r"(?:(?:ok|okay|so|thus|therefore) )?(?:(?:i|we)(?: will| ll| shall)? |let s )?"
    r"(?:(?:choose|pick|select|play|go with) (?:to (?![0-9]))?)?"
    r"(?:(?:option|choice|number|action|move(?= [0-9]+$)) )?"
)
_NUMBERED = re.compile(
    r"(.{0,30}?(?<![-\w])[0-9]{1,3})[*_`]*(?:[.):\]](?![0-9])| [-\u2013\u2014(])(.*)", re.DOTALL
)
_BOUND = re.compile(r"from|seat|space|[0-9]+")
"""No word may be left out after one of these."""


def plain(text: str) -> str:
    """Return text without the differences that nobody means, its lines kept."""
    text = re.sub(f"[{_MARKS}]", " ", text)
    text = "".join("x" if unicodedata.category(char) == "No" else char for char in text)
    text = unicodedata.normalize("NFKC", text).casefold().replace("\u2212", "-")
    return re.sub(r"[^\S\n]+", " ", text.replace("\r", "\n"))


def words_of(text: str) -> str:
    """Return the words that carry meaning, with number words as digits."""
    words = (_SAME.get(word) or _NUMBERS.get(word, word) for word in _WORD.findall(text))
    return " ".join(word for word in words if word not in _SMALL)


@functools.lru_cache(4096)
def _read_name(name: str) -> tuple[str, set[str]]:
    """Return the words of an action's name, and the ways in which a reply may spell it whole."""
    return words_of(plain(name)), {plain(name), plain(printable(name))}


class Phrases:
    LONGEST = 300

    def __init__(self, view: Decision) -> None:
        self._view, self._numbered = view, choices(view)
        self._names = {action: view.action_name(action) for action in view.legal_actions}
        self._words = {action: _read_name(name)[0] for action, name in self._names.items()}

    def marked(self, text: str) -> str:
        """Replace each action's whole name, so that no card's name is read as part of the reply."""
        marks = {
            spelt: chr(_MARK + action)
            for action, name in self._names.items()
            for spelt in _read_name(name)[1]
            if spelt in text
        }
        if not marks:
            return text
        names = "|".join(map(re.escape, sorted(marks, key=len, reverse=True)))
        return re.sub(rf"(?<![^\W_])(?:{names})(?![^\W_])", lambda name: marks[name[0]], text)

    def unmarked(self, text: str) -> str:
        return text.translate({_MARK + action: name for action, name in self._names.items()})

    def name(self, move: Move) -> str:
        offers = (offer.words() for offer in self._view.offers() if tuple(offer.actions) == move)
        return next(offers) if move[1:] else self._names[move[0]]

    def usage(self) -> str:
        offers = self._view.offers()
        offer = f", or an offer such as {offers[0].words()!r}" if offers else ""
        return f"a number from 1 to {len(self._numbered)}, or a choice's words{offer}"

    def moves(self, text: str) -> set[Move]:
        """Return all that a text could mean. One that is an illegal move raises, with why.

        A question, a percentage and what is struck out mean nothing.
        """
        if len(text := " ".join(text.split())) > self.LONGEST or re.search(r"[?%]|~~", text):
            return set()
        if (item := _NUMBERED.fullmatch(text)) and _bare(item[1]).isdigit() and _bare(item[2]):
            numbered, worded = self._one(_bare(item[1])), self._one(_bare(item[2]), loosely=False)
            return worded and (numbered & worded or numbered | worded)
        return self._one(_bare(text))

    def _one(self, phrase: str, loosely: bool = True) -> set[Move]:
        """Words after a number are not read `loosely`, since a "no" there takes it back."""
        if ordinal := re.fullmatch(r"(\w+) (?:1|option|choice|move)", phrase):
            phrase = _PLACES.get(ordinal[1], phrase)
        if re.fullmatch("[0-9]{1,9}", phrase := _PLACES.get(phrase, phrase)):
            if not 1 <= int(phrase) <= len(self._numbered):
                raise InputError(f"{phrase} is no choice; give {self.usage()}")
            return {(self._numbered[int(phrase) - 1],)}
        if re.fullmatch(f"[{_MARKS}]", phrase):
            return {(ord(phrase) - _MARK,)}
        view, guide = self._view, self._view.ruleset.guide
        phrase = words_of(plain(self.unmarked(phrase)))
        if " for " not in phrase:  # in a trade, these words say which way things go
            phrase = re.sub(r"\b(?:my|your) ", "", phrase)
        phrase = guide.reworded(phrase, view.table) if loosely else phrase
        if exact := [action for action, words in self._words.items() if words == phrase]:
            return {(action,) for action in exact}
        moves: set[Move] = {
            (each,) for each in self._numbered if _within(phrase, self._words[each])
        }
        try:
            offer = guide.offer_in(phrase, view)
        except InputError:
            if moves:
                return moves
            raise
        return moves | ({tuple(offer)} if offer else set())


def _bare(text: str) -> str:
    return _LEAD_IN.sub("", words_of(text), count=1)


def _within(phrase: str, name: str) -> bool:
    """Tell whether a phrase is a name with some of its words left out."""
    words, whole = phrase.split(), name.split()
    if not set(words) - {"to", "for", "from", "and", "with", "of", "more", "top", "stop"}:
        return False
    starts = set(range(len(whole)))
    for word in words:
        if not (found := [at for at in starts if whole[at : at + 1] == [word]]):
            return False
        bound = _BOUND.fullmatch(word) and whole[found[0] - 1] not in ("seat", "space")
        starts = {at + 1 for at in found} if bound else set(range(min(found) + 1, len(whole)))
    return True
