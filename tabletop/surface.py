"""The functions that each game's package offers, made once for all of them."""

from collections.abc import Sequence
from typing import Any

from tabletop.aec import Env
from tabletop.play.batch import Batch
from tabletop.ruleset import Ruleset


class Surface:
    """`env` and `batch` for one game."""

    def __init__(self, ruleset_type: type[Ruleset]) -> None:
        self._ruleset_type = ruleset_type

    def env(
        self,
        render_mode: str | None = None,
        *,
        finish_together: bool = False,
        whole_offers: bool = False,
        **options: Any,
    ) -> Env:
        """The game as a PettingZoo AEC environment.

        With `finish_together=True` an agent that goes out early is terminated, and paid, only when
        the game ends. Some frameworks' adapters need that. With `whole_offers=True` each small
        offer is one action.
        """
        return Env(self._ruleset_type.create(**options), render_mode, finish_together, whole_offers)

    def batch(
        self,
        size: int,
        seed: int | None = None,
        *,
        copy: bool = True,
        events: bool = False,
        threads: int = 1,
        fields: Sequence[str] | None = None,
        whole_offers: bool = False,
        device: Any = None,
        **options: Any,
    ) -> Any:
        """`size` games that step in one call.

        With `copy=False` every step returns the same arrays, overwritten. With `events=True` the
        games keep a log, so that their views have `events`. The results do not depend on `threads`.
        With `fields`, an observation holds only those, in that order, and no other is computed.
        With `whole_offers=True` each small offer is one action. With a `device`, such as "cuda" or
        "cpu", steps take and return torch tensors, and on a GPU the games are played there.
        """
        ruleset = self._ruleset_type.create(**options)
        arguments = ruleset, size, seed, copy, events, threads, fields, whole_offers
        if device is None:
            return Batch(*arguments)
        from tabletop.play.gpu_batch import GpuBatch, checked_device  # these import torch
        from tabletop.play.tensors import TensorBatch

        device = checked_device(device, ruleset, size, events)
        games = Batch(*arguments)
        return (
            GpuBatch(games, device, copy) if device.type == "cuda" else TensorBatch(games, device)
        )
