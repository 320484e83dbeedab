"""Self-play PPO on a batch, in one file to copy. It ends with a bot and its win rate.

python examples/batch_ppo.py                 # about four CPU minutes
python examples/batch_ppo.py --device cuda --size 32768 --steps 300000000
"""

import argparse
import importlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import agents
from train.parts import Soap

ROLLOUT, MINIBATCHES, LEARNING_RATE, CLIP, VALUE_WEIGHT = 32, 16, 0.003, 0.2, 5.0
ADVANTAGE_LAMBDA, VALUE_LAMBDA = 0.4, 0.7
"""The dice make long returns noisy, so these are low."""
ENTROPY = 0.1
"""A policy that stops trying offers never learns to trade, so this is high."""


class Rollout(NamedTuple):
    """Each tensor is (steps, games, ...). One network plays every seat."""

    observations: Tensor
    masks: Tensor
    seats: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    done: Tensor


class NetworkBot(agents.ScoringBot):
    def __init__(self, spec: agents.Spec, network: nn.Module) -> None:
        super().__init__(spec)
        self.network = network

    def scores(self, observations: np.ndarray) -> Tensor:
        return self.network(torch.from_numpy(observations))[0]


def policy(network: nn.Module, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    logits, values = network(observations)
    return (logits - 1e9 * ~masks).log_softmax(1), values


@torch.no_grad()
def play(network: nn.Module, games, now) -> tuple[Rollout, object]:
    steps = []
    for _ in range(ROLLOUT):
        decision = now.observation, now.action_mask, now.seat
        log_probs, values = policy(network, now.observation, now.action_mask)
        running = log_probs.softmax(1).cumsum(1)
        actions = (running < (1 - torch.rand_like(values))[:, None] * running[:, -1:]).sum(1)
        now = games.step(actions)
        chosen = log_probs.gather(1, actions[:, None])[:, 0]
        steps.append((*decision, actions, chosen, values, now.rewards, now.seat_done))
    return Rollout(*map(torch.stack, zip(*steps, strict=True))), now


def lambda_returns(rollout: Rollout, decay: float) -> Tensor:
    """They follow each seat's own decisions. One whose sequel was not seen has NaN."""
    ahead = torch.full_like(rollout.rewards[0], torch.nan)
    returns, games = torch.empty_like(rollout.values), torch.arange(len(ahead), device=ahead.device)
    for step in reversed(range(len(returns))):
        # A seat may be paid on anybody's turn.
        ahead = torch.where(rollout.done[step], rollout.rewards[step], ahead)
        own, values = (games, rollout.seats[step]), rollout.values[step]
        returns[step] = ahead[own]
        ahead[own] = values + decay * (returns[step] - values).nan_to_num()
    return returns


def update(network: nn.Module, optimizer, rollout: Rollout, entropy_weight: float) -> None:
    returns = lambda_returns(rollout, VALUE_LAMBDA)
    advantages = lambda_returns(rollout, ADVANTAGE_LAMBDA) - rollout.values
    known = ~returns.isnan()
    advantages = (advantages - advantages[known].mean()) / (advantages[known].std() + 1e-8)
    decisions = known.nonzero()
    for part in decisions[torch.randperm(len(decisions))].chunk(MINIBATCHES):
        at = tuple(part.T)
        log_probs, values = policy(network, rollout.observations[at], rollout.masks[at])
        chosen = log_probs.gather(1, rollout.actions[at][:, None])[:, 0]
        ratio, advantage = (chosen - rollout.log_probs[at]).exp(), advantages[at]
        surrogate = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
        entropy = -(log_probs.softmax(1) * log_probs).sum(1)
        loss = VALUE_WEIGHT * (values - returns[at]).square() - surrogate - entropy_weight * entropy
        optimizer.zero_grad()
        loss.mean().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()


def main(arguments: Sequence[str] | None = None) -> agents.Bot:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--env", default="compost", choices=["compost", "farming"])
    parser.add_argument("--players", type=int, default=3)
    parser.add_argument("--steps", type=int, default=8_000_000)
    parser.add_argument("--size", type=int, default=1024, help="games at once")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--against", default="heuristic", help="the bot to be measured among")
    parser.add_argument("--games", type=int, default=12_000, help="among that bot, at the end")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args(arguments)
    torch.manual_seed(flags.seed)
    torch.set_flush_denormal(True)  # tiny numbers are slow on a CPU

    table = {"num_players": flags.players, "whole_offers": flags.env == "compost"}
    package, spec = importlib.import_module(f"{flags.env}_env"), agents.spec(flags.env, **table)
    games = package.batch(flags.size, flags.seed, device=flags.device, **table)
    network = agents.default_network(spec).to(flags.device)
    optimizer, now = Soap(network.parameters(), largest_side=1024), games.reset()
    for left in np.linspace(1, 0, max(flags.steps // (ROLLOUT * flags.size), 1), endpoint=False):
        rollout, now = play(network, games, now)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        update(network, optimizer, rollout, ENTROPY * max(left, 0.3))

    bot, among = NetworkBot(spec, network.cpu()), (flags.against, flags.games, flags.seed)
    result = agents.arena.evaluate(bot, flags.env, *among, num_players=flags.players)
    low, high = result["win_rate_ci"]
    print(f"Among {flags.against} it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")
    return bot


if __name__ == "__main__":
    main()
