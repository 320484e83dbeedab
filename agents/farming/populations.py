"""The populations of Farming Dice."""

from functools import partial
from typing import Any

from agents.bots.population import TEST, TEST_V1, TRAIN, TRAIN_V1, Member, Roster, learned_members
from agents.bots.shipped import FOLDER
from agents.bots.styles import Styled
from agents.farming.heuristic import Heuristic


class Farmer(Styled, Heuristic):
    """A farmer has `noise`, and any of the heuristic's weights, as its parameters."""


def _style(summary: str, **parameters: Any) -> Member:
    return Member(partial(Farmer, **parameters), summary)


TRAIN_V0 = Roster(
    {
        "heuristic": Member("heuristic_v0", "the built-in bot"),
        "greedy": Member("greedy_v0", "the built-in bot"),
        "guided": Member("ppo_v0", "the first shipped agent"),
        "leader-chasing": _style(
            "plays against the strongest rival alone", leader=1.2, left=0, right=0, across=0
        ),
        "left-bullying": _style(
            "plays against the next seat", left=1.2, right=0, across=0, leader=0
        ),
        "homely": _style("gathers its own crop", own_crop_of_mine=0.6, own_die=0.5),
        "erratic": _style("plays one move in five at random", noise=0.2),
    }
)
TEST_V0 = Roster(
    {
        "self-taught": Member(FOLDER / "farming_self_taught_v0.safetensors", "a scratch agent"),
        "right-bullying": _style(
            "plays against the seat before it", right=1.2, left=0, across=0, leader=0
        ),
        "cornering": _style(
            "collects rivals' crops to put them out",
            **{"cornered": 2.5, "nearly_cornered": 1.2, "rivals_in": 3, "doomed_tokens": 0},
        ),
        "levelling": _style(
            "plays against the leader, and props up the rest",
            **{"leader": 0.7, "left": -0.2, "right": -0.2, "across": -0.2},
        ),
        "roaming": _style("gives its own crop away first", own_crop_of_mine=-0.3, own_die=-0.4),
        "spiteful": _style(
            "would rather hurt a rival than help itself", left=1.5, right=1.5, across=1.5
        ),
    }
)
LEARNED_TRAIN = {
    "ppo": "a scratch agent",
    "td": "a TD agent",
    "td-small-tables": "a TD agent that learned at tables of two and three",
}
LEARNED_TEST = {
    "td-large-tables": "a TD agent that learned at tables of five and six",
    "td-last-standing": "a TD agent that learned under the other ending",
}
POPULATIONS = {
    TRAIN: TRAIN_V0,
    TEST: TEST_V0,
    TRAIN_V1: Roster(
        TRAIN_V0.some("heuristic", "greedy", "left-bullying")
        | learned_members("farming", TRAIN_V1, LEARNED_TRAIN)
    ),
    TEST_V1: Roster(
        TEST_V0.some("self-taught", "right-bullying", "roaming", "spiteful")
        | learned_members("farming", TEST_V1, LEARNED_TEST)
    ),
}
