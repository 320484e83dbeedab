"""Self-play PPO on `batch`, in one file that needs only Huerta. One network plays all seats."""

import argparse
import importlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

import agents

STEPS, LAMBDA, CLIP, ENTROPY, MINIBATCHES = 32, 0.8, 0.2, 0.01, 16


class Network(nn.Module, agents.Bot):
    reads_events = False

    def __init__(self, inputs: int, actions: int) -> None:
        super().__init__()
        hidden = nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
        self.layers = nn.Sequential(*hidden, nn.Linear(128, actions + 1))

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the value for the seat that is to decide."""
        out = self.layers(observations)
        return torch.where(masks, out[:, 1:], -1e9).log_softmax(1), out[:, 0]

    @torch.no_grad()
    def act_batch(self, views: agents.Views) -> np.ndarray:
        log_probs, _ = self(
            torch.from_numpy(views.observations), torch.from_numpy(views.action_masks)
        )
        return log_probs.argmax(1).numpy()


def returns_of(seats: Tensor, values: Tensor, rewards: Tensor, done: Tensor) -> Tensor:
    """Lambda-returns along each seat's own decisions. NaN for one whose sequel was not seen."""
    ahead, rows = torch.full(rewards.shape[1:], torch.nan), torch.arange(seats.shape[1])
    returns = torch.empty_like(values)
    for step in reversed(range(len(seats))):
        ahead = torch.where(done[step], rewards[step], ahead)  # a seat may be paid on any turn
        returns[step] = ahead[rows, seats[step]]
        ahead[rows, seats[step]] = (
            values[step] + LAMBDA * (returns[step] - values[step]).nan_to_num()
        )
    return returns


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="farming", choices=["farming", "compost"])
    parser.add_argument("--players", type=int, default=3)
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--size", type=int, default=1024, help="games at once")
    parser.add_argument("--games", type=int, default=6000, help="against random, at the end")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args(arguments)
    torch.manual_seed(flags.seed)
    game = importlib.import_module(f"{flags.env}_env")
    games = game.batch(flags.size, flags.seed, num_players=flags.players)
    network = Network(games.observation_fields.size, games.num_actions)
    optimizer, out = torch.optim.Adam(network.parameters(), 2e-3), games.reset()

    for _ in range(flags.updates):
        steps = []
        with torch.no_grad():
            for _ in range(STEPS):
                seen = [torch.from_numpy(a) for a in (out.observation, out.action_mask, out.seat)]
                log_probs, value = network(*seen[:2])
                action = torch.multinomial(log_probs.softmax(1), 1)
                out = games.step(action[:, 0].numpy())
                paid = torch.from_numpy(out.rewards), torch.from_numpy(out.seat_done)
                steps.append((*seen, action, log_probs.gather(1, action)[:, 0], value, *paid))
        observations, masks, seats, actions, before, values, *paid = map(
            torch.stack, zip(*steps, strict=True)
        )
        returns = returns_of(seats, values, *paid)
        known = (~returns.isnan()).nonzero()
        for part in known[torch.randperm(len(known))].chunk(MINIBATCHES):
            at = tuple(part.T)
            log_probs, value = network(observations[at], masks[at])
            advantage = returns[at] - values[at]
            advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
            ratio = (log_probs.gather(1, actions[at])[:, 0] - before[at]).exp()
            gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
            entropy = -(log_probs.softmax(1) * log_probs).sum(1)
            optimizer.zero_grad()
            ((value - returns[at]).square() - gain - ENTROPY * entropy).mean().backward()
            optimizer.step()

    result = agents.arena.evaluate(
        network, flags.env, "random", flags.games, flags.seed, num_players=flags.players
    )
    low, high = result["win_rate_ci"]
    print(f"Among random it wins {result['win_rate']:.3f} ({low:.3f} to {high:.3f}).")


if __name__ == "__main__":
    main()
