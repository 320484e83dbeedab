"""Positions of Farming Dice in the rulebook's words. docs/files.md describes the format."""

from typing import Annotated, Any

from farming_env import rules
from farming_env.actions import DECISION_NAMES
from farming_env.state import BANK, CROP_NAMES, CROPS, TOKENS, Face, Setup, State
from tabletop.errors import InputError, Place
from tabletop.ruleset import MAX_TURNS, Data
from tabletop.schema import Name, Schema, by_name, find, may_be_empty, one_of, whole
from tabletop.state import Status

Tokens = Annotated[dict[str, Annotated[int, whole(0, TOKENS)]], by_name]
Names = Annotated[list[Name], may_be_empty]
_PLAIN_FACES = {Face.LEFT: "left", Face.RIGHT: "right", Face.BANK: "bank"}


class Position(Schema):
    turn: Annotated[int, whole(0, MAX_TURNS)] = 0
    turn_of: Annotated[int, whole(0, CROPS - 1)] = 0
    decision: Annotated[str, one_of(*DECISION_NAMES, "over")] | None = None
    piles: list[Tokens] | None = None
    bank: Tokens | None = None
    out: Names = []  # noqa: RUF012
    faces: Names = []  # noqa: RUF012
    moved: Names = []  # noqa: RUF012


def decision_name(state: State) -> str:
    if state.chance:
        return "chance"
    return DECISION_NAMES[rules.next_face(state)] if state.playing else "over"


def write_position(state: State, setup: Setup) -> Data:
    def tokens(pile: int) -> dict[str, int]:
        return {CROP_NAMES[crop]: n for crop, n in enumerate(state.piles[pile].tolist()) if n}

    from_roller = [(state.seat + place) % setup.players for place in range(setup.players)]
    faces = [CROP_NAMES[crop] for crop in from_roller if state.crop_faces[crop]]
    for face, name in _PLAIN_FACES.items():
        faces += [name] * int(state.faces[face])
    return {
        "turn": int(state.turn),
        "turn_of": int(state.seat),
        "decision": decision_name(state),
        "piles": [tokens(farmer) for farmer in range(setup.players)],
        "bank": tokens(BANK),
        "out": [CROP_NAMES[crop] for crop in range(CROPS) if state.out[crop]],
        "faces": faces,
        "moved": [CROP_NAMES[crop] for crop in range(CROPS) if state.moved[crop]],
    }


def table(state: State, setup: Setup) -> Data:
    winners = [farmer for farmer in range(setup.players) if state.won[farmer]]
    ending = None
    if not state.playing:
        cut_off = (state.status[: setup.players] == Status.TRUNCATED).any()
        played_out = rules.is_over(state, setup) and (winners or not state.piles[:BANK].any())
        ending = "turn limit" if cut_off else "tokens" if played_out else "forfeit"
    return write_position(state, setup) | {"winners": winners, "ending": ending}


def read_position(data: Any, state: State, setup: Setup) -> None:
    position = Position.parse(data)
    if position.decision == "over":
        raise InputError("this game is over, so it cannot go on", ("decision",))
    if position.turn >= setup.max_turns:
        raise InputError(f"must be below max_turns, which is {setup.max_turns}", ("turn",))
    if position.turn_of >= setup.players:
        raise InputError(f"must be a seat from 0 to {setup.players - 1}", ("turn_of",))
    state.turn, state.seat = position.turn, position.turn_of
    for crop in _crops(position.out, setup, "out"):
        rules.go_out(state, setup, crop)
    if state.out[state.seat]:
        raise InputError(f"seat {state.seat} is out", ("turn_of",))
    if rules.farmers_in(state, setup) < 2:
        raise InputError("with one farmer left, the game is over", ("out",))
    _place_tokens(position, state, setup)
    _show_faces(position, state, setup)
    if rules.next_face(state) == Face.BLANK:
        _check_between_turns(state, setup)
    if position.decision not in (None, decision_name(state)):
        raise InputError(f"the faces make it {decision_name(state)!r}", ("decision",))


def _crop(name: str, setup: Setup, place: Place) -> int:
    return find("crop", name, CROP_NAMES[: setup.players], place)


def _crops(names: list[str], setup: Setup, key: str) -> list[int]:
    crops: list[int] = []
    for index, name in enumerate(names):
        crops.append(_crop(name, setup, (key, index)))
        if crops[-1] in crops[:-1]:
            raise InputError(f"{name} is listed twice", (key, index))
    return crops


def _place_tokens(position: Position, state: State, setup: Setup) -> None:
    """Without `bank`, it holds what the piles do not. Without `piles`, each farmer does."""
    if position.piles is not None and len(position.piles) != setup.players:
        problem = f"there are {len(position.piles)} piles for {setup.players} players"
        raise InputError(problem, ("piles",))
    state.piles[:] = 0
    written: list[tuple[int, dict[str, int], Place]] = [(BANK, position.bank or {}, ("bank",))]
    written += [(seat, pile, ("piles", seat)) for seat, pile in enumerate(position.piles or [])]
    for pile, tokens, place in written:
        for name, count in tokens.items():
            crop = _crop(name, setup, (*place, name))
            if count and state.out[crop]:
                raise InputError("this crop left the game with its farmer", (*place, name))
            if count and pile != BANK and state.out[pile]:
                raise InputError(f"seat {pile} is out, so it holds no tokens", (*place, name))
            state.piles[pile, crop] = count
    for crop in range(setup.players):
        placed = int(state.piles[:, crop].sum())
        if state.out[crop] or placed == TOKENS:
            continue
        if placed > TOKENS or (position.piles is not None and position.bank is not None):
            problem = f"there are {placed} {CROP_NAMES[crop]} tokens, and a crop has {TOKENS}"
            raise InputError(problem, ("piles",))
        state.piles[crop if position.piles is None else BANK, crop] += TOKENS - placed


def _show_faces(position: Position, state: State, setup: Setup) -> None:
    dice = rules.farmers_in(state, setup)
    if len(position.faces) + len(position.moved) > dice:
        raise InputError(f"there are more faces than the {dice} dice in play", ("faces",))
    for index, name in enumerate(position.faces):
        names = [*_PLAIN_FACES.values(), *CROP_NAMES[: setup.players]]
        crop = find("face", name, names, ("faces", index)) - len(_PLAIN_FACES)
        if crop < 0:
            rules.show_face(state, 0, list(_PLAIN_FACES)[crop])
        elif state.out[crop] or state.crop_faces[crop]:
            raise InputError(f"no die is left to show {name}", ("faces", index))
        else:
            rules.show_face(state, crop, Face.CROP)
    for crop in _crops(position.moved, setup, "moved"):
        if not position.faces or state.crop_faces[crop] or not state.piles[state.seat, crop]:
            problem = f"the roller cannot have taken {CROP_NAMES[crop]} earlier in this turn"
            raise InputError(problem, ("moved",))
        state.moved[crop] = 1
    if len(position.faces) > rules.pile_size(state, state.seat) - len(position.moved):
        raise InputError("there are more faces than the roller has tokens to move", ("faces",))


def _check_between_turns(state: State, setup: Setup) -> None:
    for farmer in range(setup.players):
        if rules.must_go_out(state, farmer):
            problem = f"seat {farmer} would be out, with no tokens and its whole crop in one pile"
            raise InputError(problem, ("piles", farmer))
    if rules.is_over(state, setup):
        raise InputError("with these piles the game is over", ("piles",))
    if rules.pile_size(state, state.seat) == 0:
        raise InputError(f"seat {state.seat} has no tokens, so it would pass", ("turn_of",))
