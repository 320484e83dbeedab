"""Estimates the memory that a run needs, so that one that cannot fit is refused at once."""

from typing import Any

from agents.registry import entry_for
from tabletop.memory import require_memory

FLOAT = 4
CRITIC_COPIES = 2
"""At their peak, the critic's features take about this many samples' room for each decision."""
ACTIVATIONS = {"shared": 60, "mlp": 6, "structured": 40, "standardised": 6}
"""A row in a forward and backward pass takes about this many floats for each unit of width."""


def check_memory(config: Any) -> None:
    entry, ruleset = entry_for(config.env), config.ruleset()
    seen, actions = FLOAT * config.spec().observation_size, config.spec().num_actions
    per_decision = seen + actions + (250 if config.central_critic else 50)
    if config.reward or config.loss:
        per_decision += seen
    if config.lookahead and (after := entry.afterstates):
        features = after.seat_fields.size + after.items * after.item_fields.size
        per_decision += FLOAT * (actions + CRITIC_COPIES * features * ruleset.num_players)
    decisions = config.num_envs * config.rollout_steps
    per_row = seen + FLOAT * config.width * ACTIVATIONS.get(config.network, 0)
    rows = max(config.num_envs, min(config.batch_size, decisions))
    what = f"rollouts of {config.rollout_steps:,} steps in {config.num_envs:,} games"
    advice = "lower --num-envs or --n-steps, or else --batch-size or --width"
    require_memory(decisions * per_decision + rows * per_row, what, advice)
