"""Self-play DQN in Tianshou, with one masked network for all seats. pip install '.[tianshou]'"""

from collections.abc import Sequence

import common
import pettingzoo
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.utils.net.common import Net
from tianshou.utils.torch_utils import policy_within_training_step

GAMES_AT_ONCE = 20
HORIZON = 100
"""A shorter return would stop at another seat's decision, and take that seat's value for ours."""


def main(arguments: Sequence[str] | None = None) -> None:
    flags = common.parse(__doc__, 100, arguments)

    def make() -> PettingZooEnv:
        # The adapter ends the episode when the first agent leaves, so nobody may leave early.
        env = pettingzoo.make("aec", flags.id, **flags.table, finish_together=True)
        return PettingZooEnv(env)

    env, envs = make(), DummyVectorEnv([make] * GAMES_AT_ONCE)
    envs.seed(flags.seed * GAMES_AT_ONCE)
    network = Net(
        state_shape=env.observation_space["observation"].shape,
        action_shape=env.action_space.n,
        hidden_sizes=[128, 128],
        dueling_param=({}, {}),
    )
    dqn = DQN(
        policy=DiscreteQLearningPolicy(
            model=network, action_space=env.action_space, eps_training=0.4
        ),
        optim=AdamOptimizerFactory(lr=5e-4),
        gamma=1.0,
        n_step_return_horizon=HORIZON,
    )
    algorithm = MultiAgentOffPolicyAlgorithm(algorithms=[dqn] * flags.players, env=env)
    buffer = VectorReplayBuffer(100_000, GAMES_AT_ONCE)
    collector = Collector(algorithm, envs, buffer, exploration_noise=True)
    collector.reset()
    with policy_within_training_step(algorithm.policy), policy_within_training_step(dqn.policy):
        for _ in range(flags.updates):
            collector.collect(n_step=flags.steps)
            for _ in range(4):
                algorithm.update(buffer, sample_size=flags.steps)
    common.report(lambda observations: network(observations)[0], flags)


if __name__ == "__main__":
    main()
