"""A run's games on a GPU, where PPO steps them without the host."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from agents.envs.tensors import GpuSeatedBatch, SeatedTensorStep
from train.opponents.mix import Mix, Payments
from train.plugins.hooks import Hook
from train.plugins.rollout import Rollout


class GpuGames(Hook):
    """Steps like a `Mix`, on tensors. As a hook, it keeps the harness's `Mix` up to date."""

    def __init__(self, games: Mix, device: torch.device) -> None:
        self._games, self._device, self._has_begun = games, device, False
        self._parts = games.on_gpu = [GpuSeatedBatch(p, device, copy=False) for p in games.parts]
        several = device.type == "cuda" and len(self._parts) > 1
        self._streams = [torch.cuda.Stream(device) if several else None for _ in self._parts]

    @property
    def waits_for_host(self) -> bool:
        return any(part.waits_for_host for part in self._parts)

    def before_rollout(self, rollout: Rollout, progress: float) -> None:
        if not self._games.dealt:
            self._games.reset()
        for part in self._parts:
            if not self._has_begun:
                part.restart()
            part.to_gpu()
        self._has_begun, self._met = True, list[Tensor]()

    def look(self) -> SeatedTensorStep:
        return self._of_all(lambda part, span: part.look())

    def step(self, actions: Tensor) -> SeatedTensorStep:
        if self.waits_for_host:  # a league asks which member each game has
            self._met.append(self._opponents.amax(1))
        return self._of_all(lambda part, span: part.step(actions[span]))

    def _of_all(
        self, call: Callable[[GpuSeatedBatch, slice], SeatedTensorStep]
    ) -> SeatedTensorStep:
        """A table's kernel lasts as long as its slowest game, so the tables run side by side."""
        steps, streams = [], [*filter(None, self._streams)]
        for stream in streams:
            stream.wait_stream(torch.cuda.current_stream(self._device))
        for part, span, own in zip(self._parts, self._games.spans, self._streams, strict=True):
            with torch.cuda.stream(own):
                steps.append(call(part, span))
        for stream in streams:
            torch.cuda.current_stream(self._device).wait_stream(stream)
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
        met = np.zeros(len(rewards), np.int64)
        if self._met:
            met = torch.stack(self._met)[steps, rows].cpu().numpy()
        self._games.payments.append(Payments(met, rewards, int(rollout.restarts.sum())))
