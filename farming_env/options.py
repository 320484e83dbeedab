"""The options of Farming Dice."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from farming_env.state import SETUP
from tabletop.jit import Array
from tabletop.ruleset import MAX_TURNS, OnIllegal, Options
from tabletop.schema import one_of, whole


class FarmingOptions(Options):
    num_players: Annotated[int, whole(2, 6)] = Field(4, description="2 to 6")
    ending: Annotated[
        Literal["last_with_tokens", "last_standing"], one_of("last_with_tokens", "last_standing")
    ] = Field(
        "last_with_tokens", description='`"last_with_tokens"` (F9) or `"last_standing"` (F10)'
    )
    max_turns: Annotated[int, whole(1, MAX_TURNS)] = Field(
        1000, description="turns before the game is truncated, 1 to 1,000,000 (F11)"
    )
    on_illegal: OnIllegal = "raise"


def build_setup(options: FarmingOptions) -> Array:
    setups = np.zeros(1, SETUP)
    setup = setups[0]
    setup.players = options.num_players
    setup.max_turns = options.max_turns
    setup.agent = range(len(setup.agent))
    setup.last_standing = options.ending == "last_standing"
    return setups
