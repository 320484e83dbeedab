"""Self-play PPO in TorchRL, with one masked policy for all seats. pip install '.[torchrl]'"""

from collections.abc import Sequence

import common
import pettingzoo
import torch
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate


def main(arguments: Sequence[str] | None = None) -> None:
    flags = common.parse(__doc__, 30, arguments)
    # The adapter cannot pass None for an agent that has left, so nobody may leave early.
    game = pettingzoo.make("aec", flags.id, **flags.table, finish_together=True)
    env = PettingZooWrapper(
        game, use_mask=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, seed=flags.seed
    )
    seen, actions = ("observation", "observation"), game.action_space("player_0").n
    scorer, judge = (
        MLP(
            game.observation_fields.size,
            outputs,
            num_cells=[128, 128],
            activation_class=torch.nn.ReLU,
        )
        for outputs in (actions, 1)
    )
    actor = ProbabilisticActor(
        TensorDictModule(scorer, [seen], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(judge, [seen], ["state_value"])
    objective = ClipPPOLoss(actor, critic, entropy_coeff=0.05, normalize_advantage=True)
    optimizer = torch.optim.Adam(objective.parameters(), 1e-3)

    def policy(step: TensorDict) -> TensorDict:
        return step.set("agents", actor(step["agents"]))

    for _ in range(flags.updates):
        with torch.no_grad():
            rollout = env.rollout(flags.steps, policy, break_when_any_done=False)
            # Seats first, then time. Every seat has a value at every step, and is paid at the end.
            now, then = rollout["agents"].permute(1, 0), rollout["next", "agents"].permute(1, 0)
            values, later = judge(now[seen]), judge(then[seen])
            now["advantage"], now["value_target"] = generalized_advantage_estimate(
                1.0, 0.9, values, later, then["reward"], then["done"], time_dim=1
            )
        decisions = now[now["mask"]]
        for _ in range(3):
            for part in torch.randperm(len(decisions)).chunk(4):
                losses = objective(decisions[part])
                optimizer.zero_grad()
                sum(
                    losses[f"loss_{name}"] for name in ("objective", "critic", "entropy")
                ).backward()
                optimizer.step()
    common.report(scorer, flags)


if __name__ == "__main__":
    main()
