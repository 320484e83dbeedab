"""A batch whose steps take and return torch tensors."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from tabletop.play.batch import Finished
from tabletop.play.view import Views


class TensorStep(NamedTuple):
    """A batch's `Step`, as tensors."""

    observation: Tensor
    action_mask: Tensor
    seat: Tensor
    game_seed: Tensor
    rewards: Tensor
    seat_done: Tensor
    terminated: Tensor
    truncated: Tensor


def as_array(values: Any) -> Any:
    return values.detach().cpu().numpy() if isinstance(values, Tensor) else values


class _Shown:
    """Shows some games of the host as tensors on a device."""

    host: Any
    device: torch.device

    def _tensor(self, array: np.ndarray[Any, Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def observe(self, seats: Any) -> Tensor:
        """(N, F): what one seat sees in every game, or each of N seats in its own."""
        return self._tensor(self.host.observe(as_array(seats)))

    def state(self) -> Tensor:
        """(N, S): each whole table in absolute seat order."""
        return self._tensor(self.host.state())

    def scores(self) -> Tensor:
        """(N, players): each seat's points, as the seat that is to decide knows them."""
        return self._tensor(self.host.scores())


class TensorFinished(_Shown):
    """The games that ended in the last step, as they stood at their end."""

    opponents: Tensor
    """In a batch with bots seated, who sat where."""

    def __init__(self, finished: Finished, device: torch.device) -> None:
        self.host, self.device = finished, device
        self.rows, self.returns = self._tensor(finished.rows), self._tensor(finished.returns)

    def __len__(self) -> int:
        return len(self.rows)


class TensorBatch(_Shown):
    """The games of a NumPy batch, which is played on the CPU."""

    def __init__(self, games: Any, device: torch.device) -> None:
        self._host, self.device = games, device
        self.num_players, self.num_actions = games.num_players, games.num_actions
        self.observation_fields, self.state_fields = games.observation_fields, games.state_fields

    @property
    def host(self) -> Any:
        """The NumPy batch. It is for Huerta's own code."""
        return self._host

    @property
    def ruleset(self) -> Any:
        return self._host.ruleset

    def __len__(self) -> int:
        return len(self._host)

    def reset(self, seed: int | None = None, *, seeds: Any = None) -> Any:
        """Deal every game anew, from the stream of games or from one of `seeds` for each row."""
        return self._as_tensors(self.host.reset(seed, seeds=as_array(seeds)))

    def step(self, actions: Any) -> Any:
        """Play one action in every game. If any is refused, no game changes."""
        return self._as_tensors(self.host.step(as_array(actions)))

    def _as_tensors(self, step: Any) -> Any:
        return TensorStep(*map(self._tensor, step))

    @property
    def finished(self) -> TensorFinished:
        return TensorFinished(self.host.finished, self.device)

    def views(self, rows: Any = None) -> Views:
        """What the seats that are to decide know. Bots read these on the CPU."""
        return self.host.views(as_array(rows))
