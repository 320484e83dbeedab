"""Reads a move from a reply: its last marked answer, or the whole of it if that is just a move.

The answer must end the reply. So no move is ever read from reasoning, whatever marks that, and
none that was taken back.
"""

import contextlib
import json
import re

from tabletop.errors import InputError, printable, shown
from tabletop.guide import Decision, listed
from tabletop.text.phrases import Phrases, plain, words_of

ENDING = 20_000
"""The answer is looked for in so many of a reply's last characters."""
_NOUN = r"(?:final[ _])?(?:answer|move|choice|action|decision)"
_THOUGHT = re.compile(
    r"[<\[\u25c1][/|\w:]{0,20}(?:think|thought|reason|reflect|analysis|scratch)[\w|]{0,9}[>\]\u25b7]"
    r"|<\|channel\|?>(?:analysis|thought|final<\|message\|>)|<channel\|>"
)
_THOUGHT_ENDS = re.compile(r"/|end_|final|^<channel")
_MARK = re.compile(
    rf"<(?P<tag>{_NOUN})>|(?P<box>\\(?:boxed|fbox) ?\{{)|<\|begin_of_box\|>"
    r"|(?:^|(?<=[.!?:;{>]))\W{0,9}?(?:(?:so|thus|therefore|my|the|revised|corrected|new)\W{1,3}){0,3}"
    rf"_{{0,2}}{_NOUN}(?:[*_`\"' }}]{{0,4}}[:=\n]| is\b)",
    re.MULTILINE,
)
_MARKUP = re.compile(rf"</(?:{_NOUN}|s)>|<\|\w+\|>|\\(?:text|math)[a-z]*|```[a-z]*\n")
_COMMITMENT = re.compile(r"\W*(?:(?:so|thus|therefore)\W+)?(?:i|we)\W+(?:will|ll|shall|choose)\b")


def parse(reply: str, view: Decision, strict: bool = False) -> list[int]:
    """Unless it is `strict`, a last sentence such as "So I will roll." counts as marked."""
    if not isinstance(reply, str):
        raise InputError(f"a reply is text, not {shown(reply)}")
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} has no decision to make")
    phrases = Phrases(view)
    text = _after_thoughts(reply[:-ENDING].lower() + phrases.marked(plain(reply[-ENDING:])))
    if not words_of(text := text[-ENDING:]):
        raise InputError("the reply is empty")
    answer = _MARKUP.sub(" ", _answer_in(text, strict))
    if not (moves := phrases.moves(answer)):
        said = shown(" ".join(phrases.unmarked(answer).split()))
        raise InputError(f"{said} is no choice; end with `Answer: ` and {phrases.usage()}")
    if len(moves) > 1:
        meanings = [printable(phrases.name(move)) for move in sorted(moves)]
        some = meanings if len(meanings) < 5 else [*meanings[:3], f"{len(meanings) - 3} others"]
        raise InputError(f"the reply could mean {listed([*map(repr, some)], 'or')}; name one move")
    return list(moves.pop())


def _after_thoughts(text: str) -> str:
    if not (marks := list(_THOUGHT.finditer(text))):
        return text
    if not _THOUGHT_ENDS.search(marks[-1][0]):
        raise InputError("the reply ends in the middle of its reasoning")
    return text[marks[-1].end() :]


def _answer_in(text: str, strict: bool) -> str:
    """Return all that follows the last mark of an answer."""
    with contextlib.suppress(ValueError, TypeError, AttributeError, RecursionError):
        fields = json.loads(text.strip().strip("`").removeprefix("json"))
        [text] = (str(value) for key, value in fields.items() if re.fullmatch(_NOUN, key))
    if not (marks := list(_MARK.finditer(text))):
        last = re.split(r"(?<=[.!?])\s+|\n", text.strip())[-1]
        return last if _COMMITMENT.match(last) and not strict else text
    mark, answer = marks[-1], text[marks[-1].end() :]
    closer = "}" if mark["box"] else f"</{mark['tag']}>" if mark["tag"] else ""
    if closer not in answer:
        raise InputError("the reply ends in the middle of its answer")
    return answer if text.count("~~", 0, mark.end()) % 2 == 0 else f"~~{answer}"
