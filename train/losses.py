"""What one update of the policy minimises."""

from typing import NamedTuple

import torch
from torch import Tensor

from agents.network import MASKED
from train.config import TrainConfig

TEMPERATURE = 0.005
"""In the middle of a run, the lookahead's advice is e times less sure of a move this much worse."""
REGRET_WEIGHT = 30.0


class Minibatch(NamedTuple):
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    advice: Tensor
    """The teacher's actions."""
    worth: Tensor
    """Each action's, by the lookahead."""


class Weights(NamedTuple):
    """Those that change as a run goes on."""

    left: float
    """The share of the run that is still to come."""
    imitation: float


def losses(
    batch: Minibatch, rated: Tensor, values: Tensor, config: TrainConfig, now: Weights
) -> tuple[Tensor, dict[str, Tensor]]:
    """The loss, and its parts by name."""
    odds = rated.softmax(1)  # exp() is slow on masked actions
    change = rated.gather(1, batch.actions)[:, 0] - batch.log_probs
    ratio = change.exp()
    clipped = ratio.clamp(1 - config.clip_range, 1 + config.clip_range)
    parts = {
        "policy_loss": -torch.min(ratio * batch.advantages, clipped * batch.advantages).mean(),
        "value_loss": (values - batch.returns).square().mean(),
        "entropy": -(odds * rated).sum() / len(rated),
        "approx_kl": (ratio - 1 - change).mean(),
    }
    loss = parts["policy_loss"] + config.vf_coef * parts["value_loss"]
    loss = loss - config.ent_coef * now.left * parts["entropy"]
    if now.imitation:
        parts["imitation_loss"] = -rated.gather(1, batch.advice).mean()
        loss = loss + max(config.lookahead, 1) * now.imitation * parts["imitation_loss"]
    if config.lookahead:
        # The regret is the policy gradient over all actions at once. Alone, it would be slow to
        # revive an action that has become unlikely; the cross-entropy is not.
        worth = torch.where(batch.masks, batch.worth, MASKED)
        regrets = (worth.amax(1, keepdim=True) - worth) * batch.masks
        wanted = (worth / (TEMPERATURE * (0.5 + now.left))).softmax(1)
        parts["regret"] = (odds * regrets).sum() / len(rated)
        parts["lookahead_loss"] = -(wanted * rated).sum() / len(rated)
        guidance = REGRET_WEIGHT * parts["regret"] + parts["lookahead_loss"]
        loss = loss + config.lookahead * (1 - now.imitation) * guidance
    return loss, parts
