"""The benchmark suite of Compostate Bien. Each track changes one thing about `seen`."""

from agents.bench.suite import Scenario, Suite
from agents.bots.population import TEST, TRAIN
from compost_env.generator import TEST_SETS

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
