"""Writes a bot's play as a Minari dataset."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from agents.arena.outcomes import provenance
from agents.bots.base import Bot, label_of
from agents.bots.guard import blaming, check_can_play
from agents.bots.language_model import LanguageModel
from agents.bots.moves import as_actions, checked_in
from agents.envs.core import SELF
from agents.envs.gym_env import SeatEnv
from agents.loading import BotSource, load, pinned
from agents.registry import entry_for
from agents.user_code.running import seeded_globals
from tabletop.errors import InputError, shown
from tabletop.extras import require
from tabletop.files import naming
from tabletop.folders import Taken, holding, is_unused
from tabletop.rng import derive_seed
from tabletop.ruleset import Data, Ruleset

HELD = 16
"""No more episodes than this are in memory at once."""
Episode = tuple[Data, Data]
"""An episode is the fields of Minari's `EpisodeBuffer`, and who sat where."""


def collect(
    ruleset: Ruleset,
    source: BotSource,
    against: list[str] | None,
    games: int,
    seed: int,
    out: str | os.PathLike[str],
    name: str | None,
    progress: Callable[[int, int], None],
) -> Data:
    """Play one seat of each game in `seat_env`, so that the same environment replays it.

    `out` is a folder of datasets. A run that stops leaves a dataset of its finished games.
    """
    require("minari", "huerta collect", "minari", "h5py")
    bot = load(source, ruleset.name)
    check_can_play(bot, ruleset)
    usual = SELF if ruleset.cooperative else entry_for(ruleset.name).yardsticks[-1]
    opponents = [pinned(each, ruleset.name) for each in against or [usual]]
    env = SeatEnv(ruleset, opponents, None, None)
    name = _checked_name(name, ruleset, source)
    folder = Path(out).expanduser().absolute() / name
    about = provenance("dataset", ruleset, seed) | {"bot": label_of(bot), "against": opponents}
    held: list[Episode] = []
    storage = None

    def write() -> None:
        nonlocal storage
        batch, held[:] = held.copy(), []
        if batch:
            with naming(folder):
                storage = storage or _new_storage(folder, env, about)
                _append(storage, batch)

    with holding(folder, lambda: _check_unused(folder)):
        try:
            for number in range(games):
                held.append(_play(env, bot, derive_seed(seed, "dataset", number)))
                if len(held) == HELD:
                    write()
                progress(number + 1, games)
        finally:
            write()
    assert storage is not None
    result = about | {"dataset_id": name, "path": str(folder), "episodes": games}
    result |= {"steps": storage.total_steps, "megabytes": storage.get_size()}
    if isinstance(bot, LanguageModel):
        result["language_models"] = {label_of(bot): dict(bot.usage)}
    return result


def _checked_name(name: str | None, ruleset: Ruleset, source: BotSource) -> str:
    if name is None:
        words = label_of(source) if isinstance(source, Bot) else os.fspath(source)
        short = "-".join(re.findall(r"[a-z0-9_]+", words.partition(",")[0].lower()))[-60:]
        return f"{ruleset.name}-{short or 'bot'}-v0"
    if not re.fullmatch(r"\w[-\w]{0,100}-v[0-9]{1,9}", name):
        raise InputError(f"Minari needs a name such as my-data-v0, not {shown(name)}", ("name",))
    return name


def _check_unused(folder: Path) -> None:
    if not is_unused(folder):
        raise Taken(f"{folder} exists already; choose another --name or --out")


def _play(env: SeatEnv, bot: Bot, seed: int) -> Episode:
    observation, info = env.reset(seed=seed)
    observations, infos, steps = [observation], [info], []
    players = [label_of(bot) if label == SELF else label for label in info["opponents"]]
    bot.reseed(derive_seed(seed, "bot"))
    with blaming(bot):
        for seat in np.flatnonzero(np.array(info["opponents"]) == SELF).tolist():
            bot.reset(seat)
    ended = False
    with seeded_globals(derive_seed(seed, "globals")):
        while not ended:
            view = env.view()
            with blaming(bot):
                actions = as_actions(bot.act(view))
                if actions[1:] or actions[0] not in view.legal_actions:
                    checked_in(view.imagine(0), actions)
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
    fields |= {"seed": seed, "observations": np.stack(observations)}
    return fields, {"seat": info["seat"], "players": players}


def _new_storage(folder: Path, env: SeatEnv, about: Data) -> Any:
    import minari
    from minari.dataset.minari_storage import MinariStorage

    game, _, version = about["version"].rpartition("_")
    arguments = {"game": game, "opponents": about["against"], **about["options"]}
    spec = EnvSpec(f"huerta/{game}-{version}", "agents:seat_env", kwargs=arguments)
    storage = MinariStorage.new(folder / "data", env.observation_space, env.action_space, spec)
    storage.update_metadata(
        {
            "dataset_id": folder.name,
            "minari_version": minari.__version__,
            "algorithm_name": about["bot"],
            "description": f"{about['bot']} plays one seat of {about['version']}.",
            "huerta": about,
        }
    )
    return storage


def _append(storage: Any, batch: list[Episode]) -> None:
    from minari.data_collector import EpisodeBuffer

    first = storage.total_episodes
    storage.update_episodes([EpisodeBuffer(**fields) for fields, _ in batch])
    storage.update_episode_metadata([who for _, who in batch], range(first, first + len(batch)))
