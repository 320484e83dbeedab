"""The games' ids in PettingZoo and Gymnasium. No game is imported until it is made."""

import gymnasium
import pettingzoo

VERSIONS = {"compost": 0, "farming": 0}


def register() -> None:
    for game, version in VERSIONS.items():
        name = f"huerta/{game}-v{version}"
        if name not in pettingzoo.aec_registry:
            pettingzoo.register("aec", name, f"{game}_env:env")
        if name not in gymnasium.registry:
            gymnasium.register(
                name,
                entry_point="agents:seat_env",
                vector_entry_point="agents.envs.gym_vector:SeatVectorEnv",
                kwargs={"game": game},
            )
