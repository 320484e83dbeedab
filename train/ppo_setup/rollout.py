"""PPO's buffers: the decisions of a rollout, and a minibatch of them."""

from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch import Tensor, nn

from agents.nn.policies.network import Output
from agents.nn.spec import Spec
from train.opponents.mix import Mix

NO_STEP = -1
"""Stands for the step of a decision that a rollout does not have."""
STORED_FIELDS = "observations", "masks", "actions", "old_log_probs", "advantages", "returns"


class Rollout:
    """The decisions of T steps in N games. Each tensor is (T, N, ...) unless it says otherwise.

    A run has one rollout, which each round fills anew.
    """

    first_memories: Tensor
    """(N, players, memory_size): the memories before the first step."""
    probs: Tensor
    """(N, A): the policy's probabilities at the latest step."""

    def __init__(self, length: int, games: Mix, device: torch.device) -> None:

        def zeros(*shape: int, dtype: torch.dtype = torch.float32, more: int = 0) -> Tensor:
            return torch.zeros(length + more, games.size, *shape, dtype=dtype, device=device)

        self.observations = zeros(games.spec.observation_size)
        self.masks = zeros(games.spec.num_actions, dtype=torch.bool)
        self.actions, self.log_probs = zeros(dtype=torch.int64), zeros()
        self.seats, self.values = zeros(dtype=torch.int64, more=1), zeros(more=1)
        """(T + 1, N): the last row is for the decisions that wait at the end."""
        self.payments = zeros(games.num_players)
        self.paid = zeros(games.num_players, dtype=torch.bool)
        """What each step paid each seat, and whether it did."""
        self.restarts = zeros(dtype=torch.bool)
        """A game restarts if it was dealt anew after this step."""

        self.rewards = zeros()
        """Each decision has what its seat earned before that seat decided again."""
        self.dones = zeros(dtype=torch.bool)
        """A decision is done if it was its trajectory's last."""
        self.next_steps = zeros(dtype=torch.int64)
        """Each decision has the step of the next one in its trajectory, or `NO_STEP`."""
        seats = torch.arange(games.num_players, device=device)
        self.trajectory_of = torch.zeros_like(seats) if games.ruleset.cooperative else seats
        """(players,): each seat's trajectory."""
        self.clear_for_hooks()

    def clear_for_hooks(self) -> None:
        self.advantages: Tensor | None = None
        """A hook may set these and the `returns`, in place of PPO's own estimates."""
        self.returns: Tensor | None = None
        self.extras: dict[str, Tensor] = {}
        """Hooks keep their own tensors here, and find them again in `Minibatch.extras`."""
        self.metrics: dict[str, float] = {}

    def add_extra(self, step: int, name: str, rows: Tensor) -> None:
        if name not in self.extras:
            shape = len(self.actions), *rows.shape
            self.extras[name] = rows.new_zeros(shape, device=self.actions.device)
        self.extras[name][step] = rows

    def link_decisions(self) -> None:
        """Give each decision what follows it in its trajectory: a reward, or another decision.

        A seat is paid once, as its game ends for it, and that may be on anybody's turn.
        """
        length, trajectories = len(self.actions), self.trajectory_of[self.seats]
        blank = torch.zeros_like(self.payments)
        seats_paid = blank.index_add(2, self.trajectory_of, self.paid.float())
        payments = blank.index_add(2, self.trajectory_of, self.payments) / seats_paid.clamp(min=1)
        paid = seats_paid > 0

        # Walking back in time, each trajectory carries what lies ahead of it.
        reward, done = torch.zeros_like(payments[0]), torch.zeros_like(paid[0])
        following = torch.full_like(done, NO_STEP, dtype=torch.int64)
        following.scatter_(1, trajectories[-1, :, None], length)
        for step in reversed(range(length)):
            reward, done = torch.where(paid[step], payments[step], reward), done | paid[step]
            following.masked_fill_(done, NO_STEP)
            own = trajectories[step, :, None]
            self.rewards[step] = reward.gather(1, own)[:, 0]
            self.dones[step] = done.gather(1, own)[:, 0]
            self.next_steps[step] = following.gather(1, own)[:, 0]
            reward.scatter_(1, own, 0.0)
            done.scatter_(1, own, False)
            following.scatter_(1, own, step)

    def decisions(self, numbers: Tensor) -> dict[str, Tensor]:
        """Return what is stored about some of the T * N decisions."""
        own = {
            "observations": self.observations,
            "masks": self.masks,
            "actions": self.actions,
            "old_log_probs": self.log_probs,
        }
        stored = self.extras | own
        return {name: each.flatten(0, 1).index_select(0, numbers) for name, each in stored.items()}


@dataclass
class Minibatch:
    """B decisions from a rollout, and what the network makes of them now."""

    observations: Tensor
    """(B, F)."""
    masks: Tensor
    """(B, A) bool."""
    actions: Tensor
    """(B,) int64."""
    old_log_probs: Tensor
    """(B,): each action's log-probability when it was played."""
    advantages: Tensor
    """(B,), normalised over the rollout."""
    returns: Tensor
    """(B,): the targets of the network's value."""
    log_probs: Tensor
    """(B, A), masked. This and the next four carry gradients."""
    probs: Tensor
    values: Tensor
    memory: Tensor
    """(B, memory_size): a recurrent network's memory after each decision."""
    acceptance: Tensor
    """(B, offers): the default network's logit that each whole offer is accepted."""
    network: nn.Module
    spec: Spec
    progress: float
    """The share of the run that is done."""
    extras: dict[str, Tensor]
    """The rows of the arrays that hooks collected."""
    metrics: dict[str, Tensor] = field(default_factory=dict)
    """A scalar that is put here is logged as `train/NAME`."""

    @classmethod
    def of(
        cls, data: dict[str, Tensor], now: Output, network: nn.Module, spec: Spec, progress: float
    ) -> Self:
        own: dict[str, Any] = {name: data.pop(name) for name in STORED_FIELDS}
        own["probs"] = now.log_probs.softmax(1)  # exp() is slow on masked actions
        return cls(
            **own, **now._asdict(), network=network, spec=spec, progress=progress, extras=data
        )

    @property
    def next_observations(self) -> Tensor:
        """(B, F): what each seat saw at its next decision, or at its game's end."""
        return self.extras["next_observations"]
