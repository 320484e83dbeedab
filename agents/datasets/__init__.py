"""Writes a bot's play as a Minari dataset, or as chats for supervised fine-tuning."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from agents.arena.play.outcomes import provenance
from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming_bot, check_can_play
from agents.bots.language_model.bot import LanguageModel, reported
from agents.bots.moves import as_actions, checked_in
from agents.datasets.chats import Watch, write_chats
from agents.envs.gym_env import SeatEnv
from agents.loading import identity
from agents.loading.bots import BotSource, pinned
from agents.loading.pools import SELF
from agents.registry import entry_for
from agents.user_code.running import seeded_globals
from agents.user_code.snapshot import frozen
from tabletop.errors import InputError, shown
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset
from tabletop.system.extras import require
from tabletop.system.signals import stopping_gently

HELD, HELD_SECONDS = 16, 10
"""Finished episodes are written once there are so many, or after so long."""


class Episode(NamedTuple):
    arrays: Data
    """Minari's fields, such as `observations`."""
    about: Data
    """Its metadata: its `id`, its `seed`, and who sat where."""


@frozen()
def collect(
    ruleset: Ruleset,
    source: BotSource,
    against: list[str] | None,
    games: int,
    seed: int,
    out: str | os.PathLike[str],
    name: str | None,
    progress: Callable[[int, int], None],
    chat: bool = False,
) -> Data:
    """Play one seat of each game in `seat_env`, so that the same environment replays it.

    `out` is a folder of datasets. A run that stops leaves a dataset of its finished games, and the
    same call goes on from there.
    """
    if not chat:
        require("minari", "huerta collect", "minari", "h5py")
    usual = SELF if ruleset.cooperative else entry_for(ruleset.name).usual_rival
    opponents = [pinned(each, ruleset.name) for each in against or [usual]]
    others = [each for each in opponents if each != SELF]
    [bot, *_], files = identity.load_watched([source, *others], ruleset.name)
    check_can_play(bot, ruleset)
    env = SeatEnv(ruleset, opponents, None, None)
    about = provenance("dataset", ruleset, seed) | {"bot": label_of(bot), "against": opponents}
    about["bot_hashes"] = [bot.fingerprint(), *sorted(filter(None, files.values()))]
    out, name = Path(out).expanduser().absolute(), _checked_name(name, ruleset, source)

    def play(number: int, watch: Watch = lambda view, actions: None) -> Episode:
        return _play(env, bot, number, derive_seed(seed, "dataset", number), watch)

    if chat:
        result = write_chats(out / f"{name}.jsonl", about, games, play, progress)
    else:
        result = _write_minari(out, name, env, ruleset.longest_game(), about, games, play, progress)
    return (
        about
        | result
        | reported({label_of(bot): dict(bot.usage)} if isinstance(bot, LanguageModel) else {})
    )


def _write_minari(
    out: Path,
    name: str,
    env: SeatEnv,
    longest: int,
    about: Data,
    games: int,
    play: Callable[[int], Episode],
    progress: Callable[[int, int], None],
) -> Data:
    from agents.datasets.storage import DatasetFolder

    folder = DatasetFolder(out, name, games)
    with folder.held(about), stopping_gently() as stop:
        held: list[Episode] = []
        saved = time.monotonic()
        try:
            for number in range(folder.open(env, about, longest), games):
                held.append(play(number))
                if len(held) == HELD or time.monotonic() - saved > HELD_SECONDS:
                    folder.append(held)
                    held, saved = [], time.monotonic()
                progress(number + 1, games)
                if stop.is_set():
                    raise KeyboardInterrupt
        finally:
            folder.append(held)
    return {"dataset_id": folder.name, "path": str(folder.path), "episodes": games} | {
        "steps": folder.metadata["total_steps"],
        "megabytes": folder.metadata["dataset_size"],
    }


def _checked_name(name: str | None, ruleset: Ruleset, source: BotSource) -> str:
    if name is None:
        words = label_of(source) if isinstance(source, Bot) else os.fspath(source)
        short = "-".join(re.findall(r"[a-z0-9_]+", words.partition(",")[0].lower()))[-60:]
        return f"{ruleset.name}-{short or 'bot'}-v0"
    if not re.fullmatch(r"(\w[-\w]{1,100}/){0,9}\w[-\w]{0,100}-v[0-9]{1,9}", name):
        raise InputError(
            f"Minari needs a name such as my-data-v0 or lab/my-data-v0, not {shown(name)}",
            ("name",),
        )
    return name


def _play(env: SeatEnv, bot: Bot, number: int, seed: int, watch: Watch) -> Episode:
    observation, info = env.reset(seed=seed)
    observations, infos, steps = [observation], [info], []
    players = [label_of(bot) if label == SELF else label for label in info["opponents"]]
    bot.reseed(derive_seed(seed, "bot"))
    with blaming_bot(bot):
        for seat in np.flatnonzero(np.array(info["opponents"]) == SELF).tolist():
            bot.reset(seat)
    ended = False
    with seeded_globals(derive_seed(seed, "globals")):
        while not ended:
            view = env.view()
            with blaming_bot(bot):
                actions = as_actions(bot.act(view))
                if actions[1:] or actions[0] not in view.legal_actions:
                    checked_in(view.imagine(0), actions)
            watch(view, actions)
            for action in actions:
                observation, reward, terminated, truncated, info = env.step(action)
                steps.append((action, reward, terminated, truncated))
                observations.append(observation)
                infos.append(info)
                if ended := terminated or truncated:
                    break
    names = "actions", "rewards", "terminations", "truncations"
    fields: Data = dict(zip(names, map(list, zip(*steps, strict=True)), strict=True))
    # HDF5 cannot store a medal that is None, and the reward tells the medal.
    kept = [key for key in info if key not in ("opponents", "medal")]
    fields["infos"] = {key: [each[key] for each in infos] for key in kept}
    about = {"id": number, "seed": seed, "total_steps": len(steps)}
    fields["observations"] = np.stack(observations)
    return Episode(fields, about | {"seat": info["seat"], "players": players})
