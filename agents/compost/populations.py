"""The populations of Compostate Bien. benchmarks/members.py chose the newest."""

from functools import partial
from typing import Any

from agents.bots.population import (
    TEST,
    TEST_V1,
    TEST_V2,
    TRAIN,
    TRAIN_V1,
    TRAIN_V2,
    Member,
    Roster,
    learned_members,
)
from agents.bots.shipped import FOLDER
from agents.compost.styles import Proud, Trader


def _style(summary: str, **parameters: Any) -> Member:
    return Member(partial(Trader, **parameters), summary)


TRAIN_V0 = Roster(
    rivals={
        "heuristic": Member("heuristic_v0", "the built-in bot"),
        "greedy": Member("greedy_v0", "the built-in bot, which never trades"),
        "guided": Member("ppo_v0", "the first shipped agent"),
        "generous": _style(
            "accepts any gain, and offers more than half",
            **{"accept_margin": 0, "accept_envy": 0, "offer_envy": 0, "concedes": 1.2},
        ),
        "hard": _style(
            "accepts only the larger share, and offers little", accept_envy=1.2, concedes=0.1
        ),
        "leader-shunning": _style(
            "does not trade with the leader, and spoils its cards", shuns_leader=1, ahead=0.2
        ),
        "reciprocating": _style("answers a bug as that bug last answered it", reciprocates=1.5),
        "rushing": _style(
            "composts whatever it can, and hardly saves", dry=0.5, wet=0.45, oxygen=0.6, bar=-6
        ),
        "patient": _style("waits for rich organics", bar=-0.5, bar_closing=2),
    },
    partners={
        "heuristic": Member("heuristic_v0", "the built-in bot"),
        "guided": Member("ppo_v0", "the first shipped agent"),
        "selfish": _style("takes what its partners need", selfish=1, others=0, denial=0),
        "hasty": _style("composts cheap organics, and settles early", bar=2.5, last_call=3),
        "erratic": _style("plays one move in ten at random", noise=0.1),
    },
)
TEST_V0 = Roster(
    rivals={
        "self-taught": Member(FOLDER / "compost_self_taught_v0.safetensors", "a scratch agent"),
        "grudge-holding": _style(
            "never again trades with a bug that declined it", holds_grudges=1, accept_envy=0.25
        ),
        "haggling": _style(
            "opens low, and asks again with better terms", concedes=0, haggles=0.5, accept_envy=0.7
        ),
        "wary": _style("trades only for a whole point", accept_margin=1, offer_margin=1),
        "spoiling": _style(
            "spends its moves on its rivals' prospects", others=1.5, denial=1, offer_envy=0.8
        ),
        "hoarding": _style("prizes oxygen, and avoids the supply", oxygen=2.6, trade_margin=3),
        "generous-rushing": _style(
            "gives freely, and hardly saves",
            **{"accept_margin": 0, "accept_envy": 0.1, "concedes": 0.9, "spent": 0.25},
        ),
        "careless": _style("plays one move in twelve at random", noise=0.08, accept_envy=0.3),
    },
    partners={
        "self-taught": Member(
            FOLDER / "compost_coop_self_taught_v0.safetensors", "a scratch agent"
        ),
        "choosy": _style("waits for rich organics", bar=8, hurry=0.5),
        "hoarding": _style("keeps its resources", dry=1, wet=1, oxygen=1.2, trade_margin=3),
        "unhelpful": _style("covers the cards that its partners want", others=-0.3, rescue=0),
        "hasty-erratic": _style("composts early, and sometimes at random", bar=4, noise=0.05),
    },
)
LEARNED_TRAIN = {
    "piece-counting": "a PPO agent that wants more pieces, of any kind",
    "grateful": "a TD agent that favours the bugs who took its offers",
    "obliging": "a TD agent that also wants its partner to gain",
    "oxygen-loving": "a TD agent that overrates oxygen",
}
LEARNED_TEST = {
    "oxygen-averse": "a PPO agent that wants to be rid of oxygen",
    "dry-averse": "a TD agent that underrates dry",
    "wet-loving": "a TD agent that overrates wet",
    "spiteful": "a TD agent that will not help the leader",
    "stingy": "a TD agent that demands four fifths of the surplus",
    "vengeful": "a TD agent that shuns the bugs who declined its offers",
}
POPULATIONS = {
    TRAIN: TRAIN_V0,
    TEST: TEST_V0,
    TRAIN_V1: Roster(
        TRAIN_V0.some("heuristic", "greedy", "rushing")
        | {"guided": Member("ppo_v1", "the second shipped agent")}
        | learned_members("compost", TRAIN_V1, LEARNED_TRAIN),
        TRAIN_V0.partners,
    ),
    TEST_V1: Roster(
        TEST_V0.some("self-taught", "wary", "careless")
        | learned_members("compost", TEST_V1, LEARNED_TEST),
        TEST_V0.partners,
    ),
}
PPO_TRAIN = {
    "envious": "a PPO agent that demands half the surplus",
    "oxygen-seeking": "a PPO agent that overrates oxygen, but grudges its partner's gain",
}
PPO_TEST = {
    "acquisitive": "a PPO agent that overrates every piece",
    "wet-seeking": "a PPO agent that overrates wet, but grudges its partner's gain",
}
PROUD = Member(Proud, "shuns a bug that declines it, or that asks in vain for more than it gives")
TOUCHY = Member(
    partial(Proud, excess=0, accept_envy=0.25),
    "is easy to please, but shuns a bug that declines it, or offers even a fair swap in vain",
)
POPULATIONS[TRAIN_V2] = Roster(
    POPULATIONS[TRAIN_V1].some("heuristic", "greedy", "guided", "grateful")
    | {"proud": PROUD}
    | learned_members("compost", TRAIN_V2, PPO_TRAIN),
    TRAIN_V0.partners,
)
POPULATIONS[TEST_V2] = Roster(
    POPULATIONS[TEST_V1].some("self-taught", "wary", "stingy", "vengeful")
    | {"touchy": TOUCHY}
    | learned_members("compost", TEST_V2, PPO_TEST),
    TEST_V0.partners,
)
