"""Reads a move from a reply, as people and language models write one.

A labelled answer counts before anything else. Without one, every sentence that is a move, or that
commits to one, must agree. A move that is only mentioned on the way counts for nothing.
"""

import re
from typing import TYPE_CHECKING

from tabletop.errors import InputError, printable, shown
from tabletop.guide import listed
from tabletop.phrases import Move, Phrases, plain, words_of

if TYPE_CHECKING:
    from tabletop.view import View

MOST_CHARACTERS = 200_000
_NOUN = r"(?:answer|move|choice|action|decision|reply|response)"
_LABEL = re.compile(rf"^\W*(?:(?:so|my|the|your)\W+){{0,2}}(final\s+)?{_NOUN}\W{{0,4}}?[:=]")
_LATER_LABEL = re.compile(
    rf"(?<=[.!?,{{])\s*(?=\W{{0,3}}(?:(?:my|final)\s+){{0,2}}{_NOUN}\W{{0,4}}?:)"
)
_TAGGED = re.compile(r"<answer>([^<]{0,500})</answer>|\\boxed\{(?:\\text\{)?([^{}]{0,500})\}")
_ITEM = re.compile(r"\W{0,6}?(?<!-)([0-9]{1,3})[*_`]*(?:[.):\]](?![0-9])|\s+[-\u2013\u2014(])(.*)")
_BULLET = re.compile(r"\s*(?:[-*+\u2022]|[*_]*[0-9]{1,3}[*_]*[.)])[*_]*\s")
_SENTENCE_END = re.compile(r"(?<=[.!?;])[*_`\"')]*\s+")
_REASON = re.compile(r"\b(?:because|since|as|which|so that|in order to)\b|\s[-\u2013\u2014]+\s")
_CUE = re.compile(
    r"\b(?:(?:i|we) (?:will|ll|shall|should|must|would|d)|i|let s|so|therefore|thus|"
    rf"(?:{_NOUN}|option|play) (?:here |now )?(?:is|would be|will be)|"
    r"(?:best|better|wise) (?:is )?to) "
)
_HEDGE = re.compile(r"\b(?:if|unless|whether|not|t|never|no|maybe|perhaps|could|might|worst|bad)\b")


def parse(reply: str, view: "View") -> list[int]:
    if not isinstance(reply, str):
        raise InputError(f"a reply is text, not {shown(reply)}")
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} has no decision to make")
    if len(reply) > MOST_CHARACTERS:
        raise InputError(f"the reply has over {MOST_CHARACTERS:,} characters")
    phrases = Phrases(view)
    lines = _lines(phrases.marked(plain(reply)))
    if not lines:
        raise InputError("the reply is empty")
    if answers := _labelled(lines):
        moves = set[Move]().union(*(_stated([answer], phrases) for answer in answers))
    else:
        moves = _stated(lines, phrases)
    if len(moves) > 1:
        meanings = [printable(phrases.name(move)) for move in sorted(moves)]
        some = meanings if len(meanings) < 5 else [*meanings[:3], f"{len(meanings) - 3} others"]
        raise InputError(f"the reply could mean {listed([*map(repr, some)], 'or')}; name one move")
    return list(moves.pop())


def _lines(text: str) -> list[str]:
    """Return the lines that have words, less any thoughts. A tagged answer becomes a label."""
    text = text.rpartition("</think>")[2]
    if "<think>" in text:
        raise InputError("the reply ends in the middle of its reasoning")
    text = _TAGGED.sub(lambda tag: f"\nfinal answer: {tag[1] or tag[2] or ''}\n", text)
    lines = _LATER_LABEL.sub("\n", text).splitlines()
    return [line for line in lines if words_of(line) and not re.fullmatch(r"\s*```\w*\s*", line)]


def _labelled(lines: list[str]) -> list[str]:
    """Return what follows each "final answer:" or, without one, each "answer:"."""
    found: dict[bool, list[str]] = {True: [], False: []}
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if label := _LABEL.match(line.replace("_", " ")):
            rest = line[label.end() :]
            found[bool(label[1])].append(rest if words_of(rest) else following)
    return found[True] or found[False]


def _stated(lines: list[str], phrases: Phrases) -> set[Move]:
    """Return the moves that the lines state. If they state none, refuse the last line."""
    if not (moves := _in_prose(lines, phrases)):
        last = phrases.unmarked(lines[-1]).strip()
        raise InputError(f"{shown(last)} is no choice; {phrases.usage()}")
    return moves


def _in_prose(lines: list[str], phrases: Phrases) -> set[Move]:
    """A list only weighs its moves, so it counts if the rest of the reply has none."""
    items = [line for line in lines if _BULLET.match(line)]
    rest = [line for line in lines if not _BULLET.match(line)] if items[1:] else lines
    return _in_lines(rest, phrases) or (_in_lines(items, phrases) if items[1:] else set())


def _in_lines(lines: list[str], phrases: Phrases) -> set[Move]:
    """An illegal move is refused with its reason, unless a legal one comes after it."""
    moves, refusal = set[Move](), None
    for line in lines:
        number = None
        if item := _ITEM.fullmatch(line):
            number, line = item[1], item[2]
        sentences = _SENTENCE_END.split(line)
        for sentence in sentences:
            try:
                if found := _in_sentence(sentence, phrases, number):
                    moves, refusal = moves | found, None
            except InputError as error:
                refusal = error
            number = None if words_of(sentence) else number
    if refusal:
        raise refusal
    return moves


def _in_sentence(sentence: str, phrases: Phrases, number: str | None) -> set[Move]:
    """`number` is the one that the sentence's line starts with, as in "2. keep both dice"."""
    if sentence.rstrip(" *_`\"')").endswith("?"):
        return set()
    clause = words_of(_REASON.split(sentence, maxsplit=1)[0])
    moves = phrases.moves(clause)
    for cue in _CUE.finditer(clause[: 10 * Phrases.LONGEST]):
        if not moves and not _HEDGE.search(clause, 0, cue.start()):
            moves = phrases.moves(clause[cue.end() :])
    if number is None or (clause and not moves):
        return moves
    numbered = phrases.moves(number)
    return numbered & moves or numbered | moves
