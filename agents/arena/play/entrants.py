"""A method is a way to make a bot, and its runs are the bots that its training seeds gave."""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from agents.bots.base import Bot, caveats_in, label_of
from agents.loading import identity
from agents.loading.bots import BotSource, refuse_if_ambiguous
from agents.loading.names import (
    SEEDED,
    WEIGHTS_FILE,
    exists,
    is_folder,
    parsed,
    share_trained,
    steps_of,
)
from agents.loading.pools import PLUS, terms_of
from agents.registry import entry_for
from tabletop.errors import InputError, shown, warn
from tabletop.storage.files import read_document
from tabletop.storage.json_files import read_json

Methods = Sequence[BotSource] | Mapping[str, BotSource | Sequence[BotSource]]
_NAMED = re.compile(r"([^=:/\\]*)=(.*)", re.DOTALL)


class Method(NamedTuple):
    name: str | None
    """A single bot that was given no name goes by its own label."""
    runs: list[BotSource]
    caveats: tuple[str, ...] = ()


def methods_in(given: Methods, game: str) -> list[Method]:
    """Read bots, `NAME=BOT+BOT`, folders of `--seeds` or `--sweep`, or a mapping of names."""
    if isinstance(given, Mapping):
        pairs: list[tuple[Any, Any]] = list(given.items())
    elif isinstance(given, list | tuple):
        pairs = [_split(each) for each in given]
    else:
        raise InputError(f"the bots must be a list, or a mapping by name, not {shown(given)}")
    methods = [method for name, runs in pairs for method in _expanded(name, runs, game)]
    for method in methods:
        _check_equally_long(method)
    names = [method.name for method in methods if method.name]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"two methods are named {shown(twice[0])}")
    return methods


def _split(source: Any) -> tuple[str | None, Any]:
    if not isinstance(source, str) or not (match := _NAMED.fullmatch(source)) or exists(source):
        return None, source
    whole = "+" not in match[2] or is_folder(match[2])
    if not whole and any(weight for weight, _ in terms_of(match[2])):
        raise InputError(
            f"{source} lists the runs of a method, which have no weights; for a population, write "
            f"{match[2]} alone, or {match[1]}=pool.yaml"
        )
    return match[1], [each.strip() for each in ([match[2]] if whole else PLUS.split(match[2]))]


def _expanded(name: Any, runs: Any, game: str) -> list[Method]:
    runs = list(runs) if isinstance(runs, list | tuple) else [runs]
    if name is not None:
        if not isinstance(name, str) or not (name := name.strip()) or not runs or "" in runs:
            raise InputError(f"a method is NAME=BOT+BOT, and {shown(name)} lacks a name or a bot")
        if twice := [run for run in runs if isinstance(run, str) and runs.count(run) > 1]:
            raise InputError(f"method {name} lists {twice[0]} twice, but a run counts once")
    for run in runs:
        if isinstance(run, str):
            refuse_if_ambiguous(run, entry_for(game))
    swept = [_runs_inside(run) for run in runs]
    if len(runs) == 1 and swept[0]:
        stem, several = name or parsed(os.fspath(runs[0]))[0], len(swept[0]) > 1
        titled = {f"{stem} ({key})" if several else stem: each for key, each in swept[0].items()}
        return [Method(title, *_finished(runs[0], inside)) for title, inside in titled.items()]
    if any(len(settings) > 1 for settings in swept):
        raise InputError(f"method {name} holds a sweep over settings, which is several methods")
    inner = [
        _finished(run, *found.values()) if found else ([run], ())
        for run, found in zip(runs, swept, strict=True)
    ]
    return [
        Method(
            name,
            [run for group, _ in inner for run in group],
            tuple(c for _, said in inner for c in said),
        )
    ]


def _finished(folder: Any, runs: list[BotSource]) -> tuple[list[BotSource], tuple[str, ...]]:
    """Leave a folder's unfinished runs out, unless it has no others, and say what it lacks."""
    name, planned = parsed(os.fspath(folder))[0], len(runs)
    done = [run for run in runs if share_trained(parsed(str(run))[0]) == 1]
    with contextlib.suppress(InputError, LookupError, TypeError, ValueError):
        planned = int(read_document(Path(name, "config.yaml")).data["seeds"])
    caveats = []
    if len(done) < planned:
        left_out = ", and the others are left out" if done else ""
        caveats.append(f"only {len(done)} of the {planned} seeds in {name} have finished{left_out}")
    with contextlib.suppress(InputError, OSError, LookupError, TypeError):
        for row in read_json(Path(name, "results.json"))["sweep"]:
            if row["unlike"] and Path(parsed(str(runs[0]))[0]).name in row["folders"]:
                caveats.append(f"the runs in {name} differ in their {', '.join(row['unlike'])}")
    for caveat in caveats:
        warn(caveat)
    return done or runs, tuple(caveats)


def _check_equally_long(method: Method) -> None:
    """Runs end on whole rounds, so their lengths may differ a little."""
    named = (os.fspath(run) for run in method.runs if isinstance(run, str | os.PathLike))
    lengths = sorted((found[0], run) for run in named if (found := steps_of(parsed(run)[0])))
    if lengths and lengths[-1][0] > 1.05 * lengths[0][0]:
        (least, shortest), (most, longest) = lengths[0], lengths[-1]
        raise InputError(
            f"the runs of a method must be equally long, but {shortest} has {least:,} steps and "
            f"{longest} has {most:,}; finish them with --resume, or enter each by itself"
        )


def check_runs_differ(method: Method, bots: list[Bot]) -> None:
    """A run that counted twice would narrow its method's interval."""
    contents = [*map(identity.content_of, method.runs, bots)]
    for number, content in enumerate(contents):
        if (first := contents.index(content)) < number:
            same = " and ".join(label_of(bots[each]) for each in (first, number))
            problem = f"method {method.name}: {same} are the same bot, and a run counts once"
            raise InputError(f"{problem}; train each run with a --seed of its own")


def caveats_of(methods: list[Method], bots: Iterable[Bot]) -> list[str]:
    of_methods = (each for method in methods for each in method.caveats)
    return list(dict.fromkeys([*of_methods, *caveats_in(bots)]))


def _runs_inside(source: Any) -> dict[str, list[BotSource]]:
    """Return the runs in a folder that `--seeds` or `--sweep` made, by their settings."""
    if not isinstance(source, str | os.PathLike):
        return {}
    name = parsed(text := os.fspath(source))[0]
    folder = Path(name).expanduser()
    if not is_folder(name) or (folder / WEIGHTS_FILE).exists():
        return {}
    matches = filter(None, (SEEDED.fullmatch(each.name) for each in folder.iterdir()))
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


def names_of(methods: list[Method], bots: list[Bot]) -> tuple[list[str], dict[str, list[int]]]:
    """Return each bot's name, and the numbers of each method's bots."""
    labels: list[str] = []
    groups = []
    for name, runs, _ in methods:
        groups.append(list(range(len(labels), len(labels) + len(runs))))
        check_runs_differ(Method(name, runs), [bots[number] for number in groups[-1]])
        if len(runs) > 1:
            labels += [f"{name} #{number}" for number in range(1, len(runs) + 1)]
        else:
            labels.append(name or label_of(bots[len(labels)]))
    names = distinct(labels)
    titles = [
        str(method.name) if len(group) > 1 else names[group[0]]
        for method, group in zip(methods, groups, strict=True)
    ]
    return names, dict(zip(distinct(titles), groups, strict=True))


def distinct(labels: list[str]) -> list[str]:
    names: list[str] = []
    copies = Counter[str]()
    for label in labels:
        name = label
        while name in names:
            copies[label] += 1
            name = f"{label} ({copies[label] + 1})"
        names.append(name)
    return names
