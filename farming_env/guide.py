"""Farming Dice in plain words, for prompts, the terminal and the browser table."""

import re
from typing import Any

from farming_env.render import result
from farming_env.state import CROP_NAMES, TOKENS
from tabletop.guide import Ending, Guide, Standing, counted, listed, ranked
from tabletop.ruleset import Data

ENDINGS = {
    "last_with_tokens": "The game ends when at most one farmer has tokens, and that farmer wins.",
    "last_standing": "The game goes on until at most one farmer is not out, and that farmer wins "
    "if they have a token.",
}
_CROP = "|".join(CROP_NAMES)


def dice_to_roll(table: Data) -> int:
    farmers = len(table["piles"]) - len(table["out"])
    return min(sum(table["piles"][table["turn_of"]].values()), farmers)


def receiver(table: Data) -> str:
    """Name the pile that the face in play sends a token to."""
    face, players = table["faces"][0], len(table["piles"])
    if face == "bank":
        return "the bank"
    round_table = (table["turn_of"] + (n if face == "left" else -n) for n in range(1, players))
    seat = next(seat for seat in round_table if CROP_NAMES[seat % players] not in table["out"])
    return f"the {face} (seat {seat % players})"


class FarmingGuide(Guide):
    def __init__(self, options: Any) -> None:
        self._options = options

    def rules(self, table: Data) -> dict[str, str]:
        return {
            "Goal": f"Be the last farmer with tokens. Each farmer starts with the {TOKENS} tokens "
            "of their own crop, and each crop has one die.",
            "A turn": "Roll one die for each token in your pile, up to the dice in play. With "
            "fewer tokens than dice, you choose which to roll. Play crop faces first, then left, "
            "right and bank. Then the next seat plays; a farmer with no tokens passes.",
            "The dice": "A die has left, right, bank, two blanks, and its own crop.",
            "Crop": "Move one token of that crop from any pile to any other, the bank included. No "
            "token moves twice in a turn.",
            "Left, right and bank": "Give one of your tokens to that neighbour, or to the bank. "
            "Left is the next seat that is not out, and right is the one before.",
            "Out": "A farmer is out when a turn ends with their pile empty and all of their crop "
            "in one other pile. Their die and their crop's tokens then leave the game.",
            "The end": f"{ENDINGS[self._options.ending]} If nobody has a token, the bank wins. "
            f"After {counted(self._options.max_turns, 'turn')} it is cut off, and nobody wins.",
        }

    def facts(self, table: Data) -> list[str]:
        moved = listed([f"one {crop}" for crop in table["moved"]])
        return [f"In seat {table['turn_of']}'s pile, {moved} cannot move again."] if moved else []

    def decision(self, table: Data) -> str:
        if table["decision"] == "choose dice":
            count = dice_to_roll(table)
            dice = f"{count} {'die' if count == 1 else 'dice'}"
            return f"Choose {dice} to roll. A die that shows its crop lets you move that crop."
        if table["decision"] == "crop face":
            return f"Move one {table['faces'][0]} from any pile to any other."
        return f"Choose a token to give to {receiver(table)}." if table["faces"] else ""

    def why_forced(self, table: Data) -> tuple[str, str]:
        seat = f"Seat {table['turn_of']}"
        if table["decision"] == "choose dice":
            words = "a token for every die, so all the dice are rolled."
        elif table["decision"] == "crop face":
            words = f"only one way to move {table['faces'][0]}."
        else:
            words = f"only one kind of token to give to {receiver(table)}."
        return f"{seat} has {words}", f"You have {words}"

    def ending(self, table: Data) -> Ending | None:
        if table["decision"] != "over":
            return None
        sizes = [sum(pile.values()) for pile in table["piles"]]
        out = [CROP_NAMES[seat] in table["out"] for seat in range(len(sizes))]
        standings = []
        keys = [(size, not gone) for size, gone in zip(sizes, out, strict=True)]
        won = table["ending"] == "tokens" and any(sizes)
        for seat, place in ranked(keys, won):
            tokens = ", ".join(f"{count} {crop}" for crop, count in table["piles"][seat].items())
            sum_ = tokens or ("out" if out[seat] else "an empty pile")
            standings.append(Standing(seat, place, sizes[seat], sum_))
        reason = {
            "tokens": "No other farmer has a token." if any(sizes) else "No farmer has a token.",
            "turn limit": "The game was cut off at its turn limit.",
            "forfeit": f"Seat {table['turn_of']} forfeited the game with an illegal move.",
        }[table["ending"]]
        ties = ["A farmer who is out ranks below one who is still in."] * (
            won and len({*keys}) > len({*sizes})
        )
        return Ending(result(table), [reason, *ties], standings, "tokens")

    def choice_words(self, option: str, value: Any) -> str:
        return ENDINGS[value] if option == "ending" else ""

    def reworded(self, phrase: str, table: Data) -> str:
        """Dice may be named in any order, and an action's name lists them from the roller's own."""
        phrase = re.sub(rf"\b({_CROP})s\b", r"\1", phrase)
        phrase = re.sub(rf"\b1 (?=(?:{_CROP})\b)| tokens?\b", "", phrase)
        if table["decision"] != "choose dice":
            return phrase
        crops = re.findall(_CROP, phrase)
        if set(phrase.split()) - {*crops, "roll", "and", "die", "dice"}:
            return phrase
        crops.sort(key=lambda crop: (CROP_NAMES.index(crop) - table["turn_of"]) % len(CROP_NAMES))
        return " ".join(["roll", *crops])
