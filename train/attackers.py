"""Trains best responses to a bot, for `huerta exploit --train-steps`."""

import contextlib
import os
import tempfile
from pathlib import Path
from typing import Any

from agents.arena import exploiting
from agents.loading.bots import load
from agents.registry import MAX_TIMESTEPS, Entry, entry_for, ruleset_for
from agents.user_code.snapshot import frozen
from tabletop.errors import InputError, shown
from tabletop.rng import checked_seed, derive_seed
from tabletop.ruleset import Data
from tabletop.schema import checked_list, checked_whole, find
from train.launch import learn
from train.runs.folder import RunFolder

GAMES = 20_000
PROGRESS_GAMES = 200
"""An attacker's own report rests on so many games. It chooses nothing."""


def attackers_for(entry: Entry) -> dict[str, Data]:
    """Return the training settings of each kind of attacker that a game can have."""
    starts = {"fine-tuned": "ppo_v2", "td": "td"}
    kinds: dict[str, Data] = {
        kind: {"algorithm": "td", "init": bot}
        for kind, bot in starts.items()
        if entry.built_in(bot)
    }
    # A model-free run needs self-play to begin, and here it would meet only the bot.
    scratch = {"algorithm": "td"} if entry.has_afterstates else {}
    return kinds | {"td": kinds.get("td", {"algorithm": "td"}), "scratch": scratch}


@frozen()
def attack(
    bot: str | os.PathLike[str],
    game: str,
    train_steps: int,
    games: int = GAMES,
    seed: int = 0,
    *,
    attackers: str | list[str] | None = None,
    search: str | None = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    **options: Any,
) -> Data:
    """Train attackers for `train_steps` each among copies of a bot, and measure the best one.

    `attackers` names the kinds, and `search` a bot that is tried beside them. With `out`, their
    runs are kept there, and one that was interrupted goes on. The result's `train_steps` are those
    that the longest of them really took.
    """
    ruleset, seed = ruleset_for(game, options), checked_seed(seed)
    if not isinstance(bot, str | os.PathLike):
        raise InputError(f"training takes its opponent by name, not as {shown(bot)}")
    settings: Data = {
        "opponents": bot,
        "total_timesteps": checked_whole(train_steps, 1, MAX_TIMESTEPS, "train_steps"),
        "options": ruleset.written_options(),
        "eval_games": min(exploiting.checked_games(games), PROGRESS_GAMES),
    } | ({} if threads is None else {"threads": threads})
    target = exploiting.checked_target(bot, ruleset)
    trained = {} if search is None else {search: load(search, game)}
    steps = []
    with contextlib.ExitStack() as stack:
        root = Path(out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser()
        for kind, its_own in _chosen(attackers_for(entry_for(game)), attackers).items():
            run = RunFolder(root / kind)
            own: Data = {"out": run.path, "seed": derive_seed(seed, "attacker", kind)}
            steps.append(learn(game, resume=run.is_begun, **settings | its_own | own)["steps"])
            trained[kind] = load(run.path, game)
    result = exploiting.best_of(ruleset, target, trained, games, seed)
    exact = exploiting.exact_response(target, ruleset)
    known: Data = {"exact_win_rate": exact["best_response_win_rate"]} if exact else {}
    return result | {"train_steps": max(steps)} | known


def _chosen(kinds: dict[str, Data], names: Any) -> dict[str, Data]:
    """By default an attacker learns from scratch only where nothing stronger is to be had."""
    if names is None:
        names = [kind for kind, settings in kinds.items() if "init" in settings] or ["scratch"]
    listed = checked_list(names, "attacker", "attackers")
    return dict([*kinds.items()][find("attacker", name, kinds, ("attackers",))] for name in listed)
