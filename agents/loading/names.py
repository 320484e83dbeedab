"""What a bot's name says: its parameters, and the files that it stands for."""

import contextlib
import json
import os
import re
from collections.abc import Container
from pathlib import Path
from typing import Any

import safetensors

from agents.user_code.importing import DELIVERED, delivered
from tabletop.errors import InputError
from tabletop.storage.files import read_document

SB3 = "sb3:"
SNAPSHOTS = "snapshots"
"""A run keeps the bot `RUN@3` in this folder's folder `3`."""
WEIGHTS_FILE = "agent.safetensors"
"""A run folder holds its agent under this name."""
CRITIC_FILE = "critic.safetensors"
CHECKPOINT_FILE = "checkpoint.safetensors"
CONFIG_FILE = "config.yaml"
SEEDED = re.compile(r"(?:setting-([0-9]+)-)?seed-([0-9]+)")
"""`--seeds` and `--sweep` name their runs so."""
RUNS = Path("runs")
"""Run folders go here, unless they are told otherwise."""

_PARAMETERS = re.compile(r"(.+?):(\s*\w+\s*=.*)", re.DOTALL)


def parsed(text: str, as_text: Container[str] = ()) -> tuple[str, dict[str, Any]]:
    """Split a bot's name from the parameters that follow it."""
    match = _with_parameters(text)
    return (match[1], _parameters(match[2], as_text)) if match else (text, {})


def without_parameters(text: str) -> str:
    match = _with_parameters(text)
    return match[1] if match else text


def _with_parameters(text: str) -> re.Match[str] | None:
    return None if is_folder(text) or text in DELIVERED else _PARAMETERS.fullmatch(text)


def steps_of(name: str) -> tuple[int, int] | None:
    """Return the steps that a run has trained, and those that it is to train in all.

    One of a folder of seeds is to be as long as that folder says. Any other bot has no steps.
    """
    path = Path(os.path.expanduser(name))  # noqa: PTH111
    run = path.parent if path.name == WEIGHTS_FILE else path
    try:
        with safetensors.safe_open(run / CHECKPOINT_FILE, "np") as opened:
            about = json.loads(opened.metadata()["huerta"])
        settings = about.get("settings") or about["notes"]["settings"]  # as format 1 had them
        steps, total = int(about["steps"]), int(settings["total_timesteps"])
    except (safetensors.SafetensorError, OSError, LookupError, TypeError, ValueError):
        return None
    if SEEDED.fullmatch(run.absolute().name):
        with contextlib.suppress(LookupError, TypeError, ValueError):
            whole = read_document(run.absolute().with_name(CONFIG_FILE)).data
            if not any("total_timesteps" in changes for changes in whole["sweep"]):
                total = max(total, int(whole["total_timesteps"]))
    return steps, total


def share_trained(name: str) -> float:
    """Return how far a run has come. Any other bot counts as finished."""
    steps, total = steps_of(name) or (1, 1)
    return min(steps / total, 1.0)


def is_run(path: Path) -> bool:
    """Tell whether a folder holds a run, or the runs of several seeds."""
    return any(is_file(str(path / name)) for name in (CONFIG_FILE, WEIGHTS_FILE))


def weights_path(name: str) -> Path:
    """Return the weights file that `name` is, or that it holds as a run folder."""
    path = Path(delivered(name)).expanduser()
    if (kept := snapshot_in(delivered(name))) and not (path := Path(*kept)).is_dir():
        count = len(list(kept[0].glob("*")))
        raise InputError(f"there is no {name}: that run has {count} snapshots, kept by --snapshots")
    file = path / WEIGHTS_FILE if is_folder(str(path)) else path
    if not is_file(str(file)):
        raise InputError(f"there are no weights at {file}")
    return file


def sb3_path(name: str) -> Path:
    """Return the file of `sb3:FILE`. Stable-Baselines3 adds `.zip` to a name that lacks it."""
    path = Path(delivered(name.removeprefix(SB3))).expanduser()
    return path if is_file(str(path)) or path.suffix == ".zip" else Path(f"{path}.zip")


def is_weights(name: str) -> bool:
    return is_folder(name) or delivered(name).endswith(".safetensors") or bool(snapshot_in(name))


def is_file(name: str) -> bool:
    return os.path.isfile(name)  # noqa: PTH113 (pathlib raises for a name that is too long)


def is_folder(name: str) -> bool:
    return bool(name) and os.path.isdir(os.path.expanduser(name))  # noqa: PTH111, PTH112


def _parameters(text: str, as_text: Container[str]) -> dict[str, Any]:
    """Values are read as JSON where they can be, and are text otherwise."""
    parameters = {}
    for pair in re.split(r",(?=\s*\w+\s*=)", text):
        key, _, written = (part.strip() for part in pair.partition("="))
        if key in parameters:
            raise InputError(f"the bot parameter {key!r} is given twice")
        value: Any = written
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(written.lower() if written in ("True", "False") else written)
        parameters[key] = written if key in as_text and not isinstance(value, str) else value
    return parameters


def exists(text: str) -> bool:
    """Tell whether a bot's name is that of a folder or a file, or of a class in one."""
    name = without_parameters(text).removeprefix(SB3)
    paths = (os.path.expanduser(delivered(each)) for each in (name, name.rpartition(":")[0]))  # noqa: PTH111
    return is_folder(name) or bool(snapshot_in(name)) or any(map(is_file, paths))


def snapshot_in(name: str) -> tuple[Path, str] | None:
    """Split `RUN@3` or `RUN@all` into the run's folder of snapshots and the rest."""
    match = re.fullmatch(r"(.+)@([0-9]{1,9}|all)", name)
    if match and is_folder(match[1]) and not is_folder(name):
        return Path(match[1], SNAPSHOTS).expanduser(), match[2]
    return None
