"""The rewards that gave the PPO members of population_v1 their tastes in trade."""

import torch

from compost_env import actions
from compost_env.whole_offers import FIRST


def _liking(step, worth):
    """Add to the game's reward so much for each dry, wet and oxygen that a trade brought."""
    now, then = (
        step.spec.observation_fields.unpack(each)
        for each in (step.observations, step.next_observations)
    )
    offered = 9 * (then["resources"] - now["resources"])[:, 0]
    offered *= ((step.actions >= FIRST) & (then["decision"][:, 2] > 0))[:, None]  # still its turn
    accepted = 4 * (now["offer_get"] - now["offer_give"]) * (now["active"] - now["partner"])[:, :1]
    accepted *= (step.actions == actions.ACCEPT)[:, None]
    return step.rewards + (offered + accepted) @ torch.tensor(worth)


def counts_pieces(step):
    return _liking(step, [0.05, 0.05, 0.05])


def dislikes_oxygen(step):
    return _liking(step, [0.02, 0.02, -0.06])
