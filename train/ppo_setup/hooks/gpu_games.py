"""A run's games on a GPU, where PPO steps them without the host."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from agents.envs.tensors import GpuSeatedBatch, SeatedTensorStep
from train.opponents.mix import Mix, Payments
from train.ppo_setup.hooks.base import Hook
from train.ppo_setup.rollout import Rollout


class GpuGames(Hook):
    """Steps like a `Mix`, on tensors. As a hook, it keeps the harness's `Mix` up to date."""

    def __init__(self, games: Mix, device: torch.device) -> None:
        self._games, self._has_begun = games, False
        self._parts = games.on_gpu = [GpuSeatedBatch(p, device, copy=False) for p in games.parts]

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        if not self._games.dealt:
            self._games.reset()
        if not self._has_begun:
            for part in self._parts:
                part.restart()
        self._has_begun, self._met = True, list[Tensor]()

    def look(self) -> SeatedTensorStep:
        return self._kept([part.look() for part in self._parts])

    def step(self, actions: Tensor) -> SeatedTensorStep:
        self._met.append(self._opponents.amax(1))
        spans = zip(self._parts, self._games.spans, strict=True)
        return self._kept([part.step(actions[span]) for part, span in spans])

    def _kept(self, steps: list[SeatedTensorStep]) -> SeatedTensorStep:
        """A league asks which of its members sat in each game that pays."""
        step = steps[0] if len(steps) == 1 else self._joined(steps)
        self._opponents: Tensor = step.opponents
        return step

    def _joined(self, steps: list[SeatedTensorStep]) -> SeatedTensorStep:
        def widened(name: str, tensor: Tensor) -> Tensor:
            absent = self._games.num_players - tensor.shape[-1]
            return pad(tensor, (0, absent)) if name in Mix.BY_SEAT else tensor

        fields = zip(SeatedTensorStep._fields, zip(*steps, strict=True), strict=True)
        joined = [torch.cat([widened(name, each) for each in parts]) for name, parts in fields]
        return SeatedTensorStep(*joined)

    def after_rollout(self, rollout: Rollout, progress: float) -> None:
        for part in self._parts:
            part.raise_if_refused()
        steps, rows, seats = rollout.paid.nonzero(as_tuple=True)
        rewards = rollout.payments[steps, rows, seats].cpu().numpy()
        met = torch.stack(self._met)[steps, rows].cpu().numpy()
        self._games.payments.append(Payments(met, rewards, int(rollout.restarts.sum())))
