"""The benchmark suites of Compostate Bien. Each track changes one thing about `seen`."""

from agents.bench.suite import Scenario, Suite
from agents.bots.population import TEST, TEST_V1, TEST_V2, TRAIN, TRAIN_V1, TRAIN_V2
from compost_env.cards.generator import TEST_SETS
from tabletop.ruleset import Data

TEAMS: list[Data] = [{"mode": "coop", "predator": predator} for predator in ("hen", "centipede")]

SUITE_V0 = Suite(
    "compost_v0",
    "compost",
    6000,
    {
        "seen": [Scenario(TRAIN)],
        "new opponents": [Scenario(TEST)],
        "table sizes": [Scenario(TRAIN, {"num_players": players}) for players in (2, 4, 5)],
        "variants": [
            Scenario(TRAIN, {"secret_menu": "hard", "last_round": True}),
            Scenario(TRAIN, {"bug_powers": True, "predator": "random"}),
        ],
        "new cards": [Scenario(TRAIN, {"components": f"generated_v0:{n}"}) for n in TEST_SETS[:10]],
        "new partners": [
            Scenario(TEST, {"mode": "coop", "num_players": players, "predator": predator})
            for players, predator in ((3, "hen"), (3, "centipede"), (4, "hen"))
        ],
    },
)
COOP_V0 = Suite(
    "compost_coop_v0",
    "compost",
    3000,
    {
        "seen": [Scenario(TRAIN, team) for team in TEAMS],
        "new partners": [Scenario(TEST, team) for team in TEAMS],
        "new cards": [
            Scenario(TRAIN, TEAMS[n % 2] | {"components": f"generated_v0:{n}"})
            for n in TEST_SETS[:10]
        ],
        "table sizes": [
            Scenario(TRAIN, team | {"num_players": n}) for n in (2, 4) for team in TEAMS
        ],
    },
)
SUITE_V1 = Suite(
    "compost_v1",
    "compost",
    2400,
    {
        "seen": [Scenario(TRAIN_V1)],
        "new opponents": [Scenario(TEST_V1)],
        "new cards": [  # a game that stalls is cut off sooner, since it costs the most time
            Scenario(TRAIN_V1, {"components": f"generated_v1:{n}", "max_turns": 90})
            for n in TEST_SETS[:5]
        ],
        "table sizes": [Scenario(TRAIN_V1, {"num_players": players}) for players in (2, 4, 5)],
        "variants": [Scenario(TRAIN_V1, each.options) for each in SUITE_V0.tracks["variants"]],
        "haggling": [
            Scenario(
                TRAIN_V1, {"counter_offers": counters, "secret_menu": True, "menu_points": points}
            )
            for counters, points in ((1, 5), (2, 3))
        ],
    },
    measures_trade=True,
)
SUITE_V2 = Suite(
    "compost_v2",
    "compost",
    2400,
    {
        "new opponents": [Scenario(TEST_V2)],
        "seen": [Scenario(TRAIN_V2)],
        "new cards": [
            Scenario(TRAIN_V2, {"components": f"generated_v2:{n}"}) for n in TEST_SETS[:5]
        ],
        **{
            track: [Scenario(TRAIN_V2, each.options) for each in SUITE_V1.tracks[track]]
            for track in ("table sizes", "variants", "haggling")
        },
    },
    measures_trade=True,
)
SUITES = SUITE_V0, COOP_V0, SUITE_V1, SUITE_V2
