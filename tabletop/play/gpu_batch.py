"""A batch that is played on a GPU.

A NumPy batch, the *host*, deals its first games and does all that is rare, such as copies and
views. The games move to the GPU at the next step, and come back only when the host is asked for.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from tabletop.errors import InputError
from tabletop.jit import Array, from_bytes
from tabletop.kernels import Stream
from tabletop.log import LOG
from tabletop.play.batch import MAX_GAMES, Finished
from tabletop.play.gpu_kernels import Games, GpuKernels, gpu_kernels, scratch_size
from tabletop.play.pool import Pool, indices, whole_numbers
from tabletop.play.tensors import TensorBatch, TensorFinished, TensorStep, as_array
from tabletop.ruleset import Ruleset
from tabletop.schema import checked_whole
from tabletop.system.devices import device_for
from tabletop.system.extras import require


def checked_device(name: Any, ruleset: Ruleset, size: int, events: bool) -> torch.device:
    """Refuse a device that is absent, or that cannot hold so many games."""
    size = checked_whole(size, 1, MAX_GAMES, "the number of games")
    if (device := device_for(name)).type == "cuda":
        require_numba_cuda()
        # A step's observations are made while the caller still holds those of the last.
        each = 2 * ruleset.state_dtype.itemsize + 2 * 4 * ruleset.observation_fields.size
        each += LOG.itemsize if events else 0
        require_gpu_memory(device, size * each, f"{size:,} games at once", "lower the size")
    return device


def require_numba_cuda() -> None:
    extra = "cuda12" if (torch.version.cuda or "").startswith("12") else "cuda13"
    require(extra, "Playing on a GPU", "numba_cuda")


def require_gpu_memory(device: torch.device, needed: float, what: str, advice: str) -> None:
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    if needed > (free := torch.cuda.mem_get_info(device)[0] + idle):
        problem = f"{what} would need about {needed / 1e9:,.1f} GB on the GPU"
        raise InputError(f"{problem}, and {free / 1e9:,.1f} are free; {advice}")


class GpuBatch(TensorBatch):
    """A step only queues work on torch's current stream."""

    def __init__(self, games: Any, device: torch.device, copy: bool = True) -> None:
        super().__init__(games, device)
        self._copies, self._started = copy, False
        self._leave_gpu()
        self._finished: TensorFinished | None = super().finished
        """After a step on the GPU this is None, until it is asked for."""

    def _leave_gpu(self) -> None:
        self._memory: dict[str, Tensor] = {}
        self._on_gpu = False
        self._out: Any = None
        self._stepped: torch.cuda.Event | None = None
        self._refusal: Tensor | None = None

    def __getstate__(self) -> dict[str, Any]:
        kept = {"_finished": self.finished, "_host": self.host}
        return {name: vars(self)[name] for name in self._pickled()} | kept

    def _pickled(self) -> list[str]:
        fields = "observation_fields", "state_fields"
        return ["device", "num_players", "num_actions", *fields, "_copies", "_started"]

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._leave_gpu()
        vars(self).update(saved)

    # Moving the games between the host and the GPU.

    def _live_arrays(self) -> dict[str, Array]:
        """Return the host's arrays that a step changes."""
        pool, stream = self._host.pool, self._stream()
        arrays = {"episodes": stream.episodes, "game_seeds": stream.game_seeds}
        return arrays | {"states": pool.states, "logs": pool.logs}

    def _stream(self) -> Stream:
        return self._host.stream

    @property
    def host(self) -> Any:
        if self._on_gpu:
            self.raise_if_refused()
            self._fetch()
        return self._host

    def _fetch(self) -> None:
        for name, array in self._live_arrays().items():
            _as_bytes(array).copy_(self._memory[name])
        self._on_gpu = False

    def _put(self, name: str, array: Array) -> Any:
        """Copy an array to the GPU, and return it as a kernel's argument."""
        from tabletop.play.cuda import Typed

        self._memory[name] = _as_bytes(array).to(self.device, copy=True)
        return Typed(self._memory[name], array.dtype)

    def _zeros(self, name: str, *shape: int, dtype: torch.dtype = torch.int64) -> Tensor:
        if name not in self._memory:
            self._memory[name] = torch.zeros(shape, dtype=dtype, device=self.device)
        return self._memory[name]

    def _to_gpu(self) -> None:
        """Move the games to the GPU, unless they are there."""
        if not self._on_gpu:
            self._send()
            self._on_gpu = True

    def _send(self) -> dict[str, Any]:
        """Return the live arrays, as a kernel takes them."""
        live = {name: self._put(name, array) for name, array in self._live_arrays().items()}
        selection, states = self._host.selection, live["states"]
        ended = self._zeros("ended", len(states.tensor), dtype=torch.uint8)
        self._games = Games(
            states=states,
            setups=self._put("setups", selection.setups),
            logs=live["logs"],
            places=self._put("places", selection.places),
            ended=states._replace(tensor=ended),
            moves=self._zeros("moves", len(self)),
            refused=self._zeros("refused", 1),
        )
        self._whole_setups = self._put("whole_setups", self.ruleset.setups)
        self._gpu_stream = Stream(self._stream().seed, live["episodes"], live["game_seeds"])
        self._floats = scratch_size(self.ruleset, selects=selection.names is not None)
        return live

    @property
    def _kernels(self) -> GpuKernels:
        rules = self.ruleset
        return gpu_kernels(rules.kernels, rules.state_dtype, self.num_actions, self._floats)

    # Playing.

    def reset(self, seed: int | None = None, *, seeds: Any = None) -> Any:
        step = super().reset(seed, seeds=seeds)
        self.restart()
        return step

    def restart(self) -> None:
        """The host has dealt or restored the games."""
        self._started, self._finished = True, super().finished

    def step(self, actions: Any) -> Any:
        """Play one action in every game. If any is refused no game changes, and the next call
        raises the error."""
        if not self._started:
            raise RuntimeError("call reset() before step()")
        actions = self._checked(actions)
        self.raise_if_refused()
        self._to_gpu()
        asked, refused = self._zeros("asked", len(self)), self._games.refused
        torch.where(refused > 0, asked, actions, out=asked)
        self._kernels.check(self.device, len(self), self._games, asked, self.ruleset.forfeits)
        self._report_refusal()
        out = self._zeroed_step()
        self._play(out)
        ended = self._zeros("ended_rows", len(self), dtype=torch.bool)
        torch.logical_or(out.terminated, out.truncated, out=ended)
        self._finished = None
        self._host.count_step()
        return out

    def _play(self, out: Any) -> None:
        self._kernels.step(self.device, len(self), self._games, self._gpu_stream, out)

    def _checked(self, actions: Any) -> Tensor:
        if not isinstance(actions, Tensor):
            actions = torch.from_numpy(whole_numbers(actions, "actions", len(self)))
        if actions.is_floating_point() or actions.is_complex() or actions.dtype == torch.bool:
            raise InputError(f"actions must be whole numbers, not {actions.dtype}")
        if actions.shape != (len(self),):
            shape = tuple(actions.shape)
            raise InputError(f"actions must have the shape ({len(self)},), not {shape}")
        return actions.to(self.device, torch.int64)

    def _zeroed_step(self) -> Any:
        if self._copies or self._out is None:
            self._out = self._new_step()
        else:
            for tensor in self._out:
                tensor.zero_()
        return self._out

    def _new_step(self) -> Any:
        def zeros(*shape: int, dtype: torch.dtype) -> Tensor:
            return torch.zeros(len(self), *shape, dtype=dtype, device=self.device)

        return TensorStep(
            observation=zeros(self.observation_fields.size, dtype=torch.float32),
            action_mask=zeros(self.num_actions, dtype=torch.bool),
            seat=zeros(dtype=torch.int64),
            game_seed=zeros(dtype=torch.int64),
            rewards=zeros(self.num_players, dtype=torch.float32),
            seat_done=zeros(self.num_players, dtype=torch.bool),
            terminated=zeros(dtype=torch.bool),
            truncated=zeros(dtype=torch.bool),
        )

    # A kernel cannot raise. So a flag goes to the host, and the next call looks at it.

    def _report_refusal(self) -> None:
        on_card = self.device.type == "cuda"
        if self._refusal is None:
            self._refusal = torch.zeros(1, dtype=torch.int64, pin_memory=on_card)
        self._refusal.copy_(self._games.refused, non_blocking=True)
        if on_card:
            self._stepped = torch.cuda.current_stream(self.device).record_event()

    def raise_if_refused(self) -> None:
        """Raise the error of an earlier step's illegal action, if there was one."""
        if self._refusal is None:
            return
        if self._stepped:
            self._stepped.synchronize()
        if self._refusal.item():
            self._refusal.zero_()
            self._games.refused.zero_()
            self._fetch()
            self._host.step(as_array(self._memory["asked"]))  # it refuses them too, and says why

    # Looking at the games.

    def observe(self, seats: Any) -> Tensor:
        self.raise_if_refused()
        self._to_gpu()
        seats = as_array(seats)
        seats = np.full(len(self), seats) if np.ndim(seats) == 0 else seats
        seats = self._tensor(indices(seats, "seats", self.num_players, len(self)))
        out = torch.zeros(len(self), self.observation_fields.size, device=self.device)
        self._kernels.observe(self.device, len(self), self._games, seats, out)
        return out

    def state(self) -> Tensor:
        self.raise_if_refused()
        self._to_gpu()
        out = torch.zeros(len(self), self.state_fields.size, device=self.device)
        self._kernels.overview(self.device, len(self), self._games.states, self._whole_setups, out)
        return out

    @property
    def finished(self) -> TensorFinished:
        """The games that the last step ended. This waits for the GPU, to count them."""
        self.raise_if_refused()
        if self._finished is not None:
            return self._finished
        return self._ended_on_gpu(self._memory["ended_rows"].nonzero()[:, 0])

    def _ended_on_gpu(self, rows: Tensor) -> TensorFinished:
        data = as_array(self._memory["ended"].view(len(self), -1)[rows]).tobytes()
        pool = Pool(self.ruleset, from_bytes(data, self.ruleset.state_dtype))
        return TensorFinished(
            Finished(pool, as_array(rows), self._host.selection.names), self.device
        )


def _as_bytes(array: Array) -> Tensor:
    return torch.from_numpy(array.reshape(-1).view(np.uint8))
