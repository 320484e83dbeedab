"""A method is a way to make a bot, and its runs are the bots that its training seeds gave."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.loading import WEIGHTS_FILE, BotSource, is_file, is_folder, parsed
from tabletop.errors import InputError, shown
from tabletop.files import read_json
from tabletop.jit import Array
from tabletop.ruleset import Data

Methods = Sequence[BotSource] | Mapping[str, BotSource | Sequence[BotSource]]
FEW_RUNS = 5
"""With fewer runs than this, the bootstrap's intervals are known to be too narrow."""

_NAMED = re.compile(r"([^=:/\\]*)=(.*)", re.DOTALL)
_PLUS = re.compile(r"(?<![0-9][eE])\+|\+(?![0-9])")
"""The sign in `1e+5` joins nothing."""
_SWEPT = re.compile(r"(?:setting-([0-9]+)-)?seed-([0-9]+)")


class Method(NamedTuple):
    name: str | None
    """A single bot that was given no name goes by its own label."""
    runs: list[BotSource]


def methods_in(given: Methods) -> list[Method]:
    """Read bots, `NAME=BOT+BOT`, folders of `--seeds` or `--sweep`, or a mapping of names."""
    if isinstance(given, Mapping):
        pairs: list[tuple[Any, Any]] = list(given.items())
    elif isinstance(given, list | tuple):
        pairs = [_split(each) for each in given]
    else:
        raise InputError(f"the bots must be a list, or a mapping by name, not {shown(given)}")
    methods = [method for name, runs in pairs for method in _expanded(name, runs)]
    names = [method.name for method in methods if method.name]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two methods are named {shown(twice[0])}")
    return methods


def _exists(text: str) -> bool:
    name = parsed(text)[0]
    paths = (os.path.expanduser(each) for each in (name, name.rpartition(":")[0]))  # noqa: PTH111
    return is_folder(name) or any(map(is_file, paths))


def _split(source: Any) -> tuple[str | None, Any]:
    if not isinstance(source, str) or not (match := _NAMED.fullmatch(source)) or _exists(source):
        return None, source
    whole = "+" not in match[2] or is_folder(match[2])
    return match[1], [each.strip() for each in ([match[2]] if whole else _PLUS.split(match[2]))]


def _expanded(name: Any, runs: Any) -> list[Method]:
    runs = list(runs) if isinstance(runs, list | tuple) else [runs]
    if name is not None:
        if not isinstance(name, str) or not (name := name.strip()) or not runs or "" in runs:
            raise InputError(f"a method is NAME=BOT+BOT, and {shown(name)} lacks a name or a bot")
        if twice := [run for run in runs if isinstance(run, str) and runs.count(run) > 1]:
            raise InputError(f"method {name} lists {twice[0]} twice, but a run counts once")
    swept = [_runs_inside(run) for run in runs]
    if len(runs) == 1 and swept[0]:
        stem, several = name or parsed(os.fspath(runs[0]))[0], len(swept[0]) > 1
        return [Method(f"{stem} ({key})" if several else stem, r) for key, r in swept[0].items()]
    if any(len(settings) > 1 for settings in swept):
        raise InputError(f"method {name} holds a sweep over settings, which is several methods")
    inner = [next(iter(found.values()), [run]) for run, found in zip(runs, swept, strict=True)]
    return [Method(name, [run for group in inner for run in group])]


def _runs_inside(source: Any) -> dict[str, list[BotSource]]:
    """Return the runs in a folder that `--seeds` or `--sweep` made, by their settings."""
    if not isinstance(source, str | os.PathLike):
        return {}
    name = parsed(text := os.fspath(source))[0]
    folder = Path(name).expanduser()
    if not is_folder(name) or (folder / WEIGHTS_FILE).exists():
        return {}
    matches = filter(None, (_SWEPT.fullmatch(each.name) for each in folder.iterdir()))
    groups: dict[str, list[BotSource]] = {}
    for match in sorted(matches, key=lambda match: (int(match[1] or 0), int(match[2]))):
        run = f"{Path(name, match[0])}{text[len(name) :]}"
        groups.setdefault(_settings_of(folder, int(match[1] or 0)), []).append(run)
    return groups


def _settings_of(folder: Path, number: int) -> str:
    with contextlib.suppress(InputError, OSError, LookupError, TypeError, AttributeError):
        sweep = [each["settings"] for each in read_json(folder / "results.json")["sweep"]]
        if sweep.count(sweep[number]) == 1:
            return ", ".join(f"{key}={value}" for key, value in sweep[number].items()) or "as given"
    return f"setting {number}"


def with_runs_resampled(scores: Array, rng: np.random.Generator) -> Array:
    """Draw the runs of (samples, runs, tasks) scores with replacement, in all but the first sample.

    One run plays all the tasks, so it is drawn for all together. The spread is widened, since a
    bootstrap of n runs has only (n - 1) / n of the true variance.
    """
    samples, runs = scores.shape[:2]
    mean = scores.mean(axis=1, keepdims=True)
    drawn = np.take_along_axis(scores, rng.integers(runs, size=(samples, runs, 1)), axis=1)
    drawn += (drawn.mean(axis=1, keepdims=True) - mean) * (np.sqrt(runs / max(runs - 1, 1)) - 1)
    drawn[0] = scores[0]
    return drawn


def estimate(key: str, statistic: Array) -> Data:
    """Return a statistic's first sample, which is the real one, and the percentile interval."""
    value, (low, high) = float(statistic[0]), np.percentile(statistic[1:], [2.5, 97.5]).tolist()
    return {key: value, f"{key}_ci": [min(low, value), max(high, value)]}


def compared(first: Array, second: Array) -> Data:
    """Compare two methods' resampled scores.

    The probability of improvement (Agarwal et al., 2021) is that a run of the first beats a run of
    the second at a task, with all three drawn at random.
    """
    wins = (np.sign(first[:, :, None] - second[:, None]) + 1) / 2
    gap = first.mean(axis=(1, 2)) - second.mean(axis=(1, 2))
    return estimate("gap", gap) | estimate("probability_of_improvement", wins.mean(axis=(1, 2, 3)))
