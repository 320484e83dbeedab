"""Self-play PPO in RLlib, with one masked policy for all seats. pip install '.[rllib]'"""

from collections.abc import Sequence
from typing import Any

import common
import numpy as np
import pettingzoo
import torch
from gymnasium import spaces
from pettingzoo.utils import BaseWrapper
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env

from agents.cluster import connected


class RLlibKeys(BaseWrapper):
    """RLlib's masking module wants the key `observations`, and a mask of floats."""

    def observation_space(self, agent: str) -> spaces.Dict:
        inner = self.env.observation_space(agent)
        mask = spaces.Box(0, 1, inner["action_mask"].shape, np.float32)
        return spaces.Dict(observations=inner["observation"], action_mask=mask)

    def observe(self, agent: str) -> dict[str, Any]:
        seen = self.env.observe(agent)
        return {"observations": seen["observation"], "action_mask": np.float32(seen["action_mask"])}


def main(arguments: Sequence[str] | None = None) -> None:
    flags = common.parse(__doc__, 40, arguments)
    with connected("local"):  # or your own ray.init()
        register_env(
            "huerta",
            lambda _: PettingZooEnv(RLlibKeys(pettingzoo.make("aec", flags.id, **flags.table))),
        )
        masked = RLModuleSpec(
            ActionMaskingTorchRLModule,
            model_config={"fcnet_hiddens": [128, 128], "fcnet_activation": "relu"},
        )
        algorithm = (
            PPOConfig()
            .environment("huerta", disable_env_checking=True)  # its check ignores the mask
            .env_runners(
                num_env_runners=0, num_envs_per_env_runner=8, batch_mode="complete_episodes"
            )
            .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
            .rl_module(rl_module_spec=masked)
            .training(
                train_batch_size_per_learner=flags.steps, minibatch_size=min(flags.steps, 250)
            )
            .training(num_epochs=3, lr=1e-3, gamma=1.0, lambda_=0.5, use_kl_loss=False)
            .training(entropy_coeff=0.05)
            .debugging(seed=flags.seed)
            .build_algo()
        )
        for _ in range(flags.updates):
            algorithm.train()
        module = algorithm.get_module("shared")

        def scores(observations: torch.Tensor) -> torch.Tensor:
            seen = {"observations": observations, "action_mask": torch.ones(1)}
            return module.forward_inference({"obs": seen})["action_dist_inputs"]

        common.report(scores, flags)
        algorithm.stop()


if __name__ == "__main__":
    main()
