"""How anything joins PPO: the hooks that it calls, and the data that they are shown."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from agents.envs.batch import SeatedStep
from agents.nn.network import Output
from agents.nn.ppo.acceptance import Proposals
from agents.nn.spec import Spec
from tabletop.jit import Array
from train.opponents.mix import Mix

NO_STEP = -1
"""Stands for the step of a decision that a rollout does not have."""


Games = Mix
"""Hooks are shown these N games. docs/training.md says what they may ask of them."""


class Rollout:
    """The decisions of T steps in N games. Each array is (T, N, ...) unless it says otherwise."""

    def __init__(self, length: int, games: Games, memories: Tensor, inputs: int | None) -> None:
        """`inputs` is the size of what an actor reads, or None for an observation network."""
        shape, spec = (length, games.size), games.spec
        self.games = np.arange(games.size)
        observed = games.parts[0].observation_fields.size
        self.seen = np.empty((length + 1, games.size, observed), np.float32)
        """(T + 1, N, F): the games write their observations straight into this."""
        self.observations = self.seen[:-1]
        self.inputs = np.empty((*shape, inputs), np.float32) if inputs else self.observations
        self.masks = np.empty((*shape, spec.num_actions), np.bool_)
        self.seats, self.actions = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        self.log_probs = np.zeros(shape, np.float32)
        self.values = np.zeros((length + 1, games.size), np.float32)
        """(T + 1, N): the last row is for the decisions that wait at the end."""
        self.rewards = np.zeros(shape, np.float32)
        """Each decision has what its seat earned before that seat decided again."""
        self.dones = np.zeros(shape, np.bool_)
        """A decision is done if it was its trajectory's last."""
        self.next_steps = np.full(shape, NO_STEP)
        """Each decision has the step of the next one in its trajectory, or `NO_STEP`."""
        self.restarts = np.zeros(shape, np.bool_)
        """A game restarts if it was dealt anew after this step."""
        seats = np.arange(games.num_players)
        self.trajectory_of = np.zeros_like(seats) if games.ruleset.cooperative else seats
        """(players,): each seat's trajectory."""
        self.open_steps = np.full((games.size, games.num_players), NO_STEP)
        """(N, trajectories): the step of each unpaid trajectory's latest decision."""
        self.first_memories = memories
        """(N, players, memory_size): the memories before the first step."""

        # For the critic of afterstates:
        self.gains, self.expected = np.zeros((2, *shape), np.float32)
        """What each action adds to its seat's chance to win, and what the policy expected."""
        self.move_gains = np.empty((*shape, games.ruleset.num_actions), np.float32)
        """For an observation network: the gain of each legal move but for offers, or NaN."""
        self.accepted = np.ones(shape, np.float32)
        """An offer's answer or, while that is `awaited`, its chance. 1 for any other action."""
        self.awaited, self.trading, self.turn_ends = np.zeros((3, *shape), np.bool_)
        self.proposals: list[list[tuple[Array, Proposals]]] = [[] for _ in games.parts]
        """By table: an actor's offers, with their places among the T * N decisions."""

        self.advantages: Array | None = None
        """A hook may set these and the `returns`, in place of PPO's own estimates."""
        self.returns: Array | None = None
        self.extras: dict[str, Array] = {}
        """Hooks keep their own arrays here, and find them again in `Minibatch.extras`."""
        self.metrics: dict[str, float] = {}

    def add_extras(self, step: int, arrays: dict[str, Array]) -> None:
        for name, array in arrays.items():
            if name not in self.extras:
                self.extras[name] = np.zeros((len(self.rewards), *array.shape), array.dtype)
            self.extras[name][step] = array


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
    """(B, A), masked. This and the next three carry gradients."""
    probs: Tensor
    values: Tensor
    memory: Tensor
    """(B, memory_size): a recurrent network's memory after each decision."""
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
        own: dict[str, Any] = {each.name: data.pop(each.name) for each in fields(cls)[:6]}
        own["probs"] = now.log_probs.softmax(1)  # exp() is slow on masked actions
        return cls(
            **own, **now._asdict(), network=network, spec=spec, progress=progress, extras=data
        )

    @property
    def next_observations(self) -> Tensor:
        """(B, F): what each seat saw at its next decision, or at its game's end."""
        return self.extras["next_observations"]


class Hook:
    """PPO calls these methods in this order. A checkpoint keeps `state_dict()` under `name`."""

    name = ""
    rng: np.random.Generator | None = None
    """A checkpoint keeps this generator's state too."""

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        """The rollout is still empty."""

    def collect(self, games: Games, actions: Array) -> dict[str, Array]:
        """The actions are about to be played. Return arrays with one row for each game."""
        return {}

    def after_step(self, games: Games, step: SeatedStep) -> None:
        """The actions were played, and the bots have answered."""

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        """The rollout's rewards may still be changed: the advantages come next."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> Any:
        """Take back what `state_dict` gave."""


class AuxiliaryLoss(nn.Module, Hook):
    """A term that is added to PPO's loss. Its parameters are trained and saved with the network's.

    A subclass defines `forward(batch)`, which returns a scalar with its weight already applied.
    """

    optimizer: torch.optim.Optimizer | None = None
    """A loss that sets this trains its parameters itself. Its learning rate follows the run's."""

    def __init__(self, spec: Spec | None = None) -> None:
        super().__init__()

    def after_update(self, rng: np.random.Generator) -> dict[str, float]:
        """The network was updated. Return any metrics to log."""
        return {}
