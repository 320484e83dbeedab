"""Torch's devices by name."""

from typing import Any

import torch

from tabletop.errors import InputError, unknown

NO_GPU = (
    "torch finds no NVIDIA GPU; check that nvidia-smi lists one and that torch is not a +cpu "
    "build, or else use cpu"
)


def device_for(name: Any) -> torch.device:
    """`auto` is a GPU if there is one."""
    gpu, name = torch.accelerator.current_accelerator(check_available=True), str(name)
    choices = ["cpu", "auto"]
    if gpu is not None:
        choices += [gpu.type, *(f"{gpu.type}:{n}" for n in range(torch.accelerator.device_count()))]
    if name.startswith("cuda") and "cuda" not in choices:
        raise InputError(NO_GPU, ("device",))
    if name not in choices:
        raise InputError(unknown("or absent device", name, choices), ("device",))
    return (gpu or torch.device("cpu")) if name == "auto" else torch.device(name)
