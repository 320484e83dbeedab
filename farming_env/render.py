"""Farming Dice in words: the table, and what happened."""

from farming_env.actions import pile_name
from farming_env.state import CROP_NAMES, Event, Face
from tabletop.log import NOBODY
from tabletop.ruleset import Data


def render(table: Data) -> list[str]:
    over = table["decision"] == "over"
    lines = [f"Farming Dice, turn {table['turn']}"]
    for seat, pile in enumerate(table["piles"]):
        marker = ">" if seat == table["turn_of"] and not over else " "
        holds = "out" if CROP_NAMES[seat] in table["out"] else _tokens(pile)
        lines.append(f"{marker} seat {seat} {f'({CROP_NAMES[seat]})':<10}  {holds}")
    lines.append(f"  {'bank':<17}  {_tokens(table['bank'])}")
    if over:
        return lines
    if table["faces"]:
        lines.append(f"Faces to play: {', '.join(table['faces'])}")
    if table["decision"] == "chance":
        return [*lines, "The game waits for chance."]
    return [*lines, f"Seat {table['turn_of']} to decide: {table['decision']}"]


def result(table: Data) -> str:
    if table["winners"]:
        return f"Seat {table['winners'][0]} has won."
    return "The bank has won." if table["ending"] == "tokens" else "No farmer has won."


def _tokens(pile: dict[str, int]) -> str:
    return ", ".join(f"{count} {crop}" for crop, count in pile.items()) or "empty"


def describe_event(kind: int, seat: int, details: list[int]) -> tuple[str, Data, str]:
    crop = CROP_NAMES[details[0]]
    match Event(kind):
        case Event.ROLL:
            face = Face(details[1]).name.lower()
            facts: Data = {"die": crop, "face": face, "last": bool(details[2])}
            return "roll", facts, f"Seat {seat}'s {crop} die shows {face}."
        case Event.MOVE:
            _, source, target, face_played = details
            facts = {
                "crop": crop,
                "from": _pile(source),
                "to": _pile(target),
                "face": Face(face_played).name.lower(),
            }
            words = f"Seat {seat} moves {crop} from {pile_name(source)} to {pile_name(target)}."
            return "move", facts, words
        case Event.OUT:
            return "out", {}, f"Seat {seat} is out."
        case Event.END:
            return "end", {}, "The bank wins." if seat == NOBODY else f"Seat {seat} wins."
        case Event.TRUNCATED:
            return "truncated", {}, "The game is cut off at its turn limit."


def _pile(pile: int) -> int | str:
    return pile if pile < len(CROP_NAMES) else "bank"
