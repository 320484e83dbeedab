"""The benchmark suites of Farming Dice. Each track changes one thing about `seen`."""

from agents.bench.suite import Scenario, Suite
from agents.bots.population import TEST, TEST_V1, TRAIN, TRAIN_V1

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
SUITE_V1 = SUITE_V0._replace(
    name="farming_v1",
    games=12_000,
    tracks={
        track: [each._replace(among=TEST_V1 if each.among == TEST else TRAIN_V1) for each in own]
        for track, own in SUITE_V0.tracks.items()
    },
)
