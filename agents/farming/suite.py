"""The benchmark suite of Farming Dice. Each track changes one thing about `seen`."""

from agents.bench.suite import Scenario, Suite
from agents.bots.population import TEST, TRAIN

SUITE_V0 = Suite(
    "farming_v0",
    "farming",
    24_000,
    {
        "seen": [Scenario(TRAIN)],
        "new opponents": [Scenario(TEST)],
        "table sizes": [Scenario(TRAIN, {"num_players": players}) for players in (2, 3, 5, 6)],
        "variants": [Scenario(TRAIN, {"ending": "last_standing"})],
    },
)
