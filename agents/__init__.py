"""Huerta's bots, games with bots seated, and the arena. Torch is imported only if needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from agents import arena, bench, cluster, compost, farming, migrations  # noqa: F401 (games register)
from agents.arena.analysis.values import values
from agents.bots.bargaining import Bargaining
from agents.bots.base import Bot
from agents.bots.scoring import ScoringBot
from agents.envs.batch import SeatedBatch
from agents.envs.core import Opponents
from agents.envs.gym_env import SeatEnv
from agents.loading.bots import load
from agents.nn.spec import ENTITIES, Spec
from agents.registry import entry_for, register_game, ruleset_for
from agents.text.batch import TextBatch
from agents.text.env import TextEnv
from tabletop.errors import InputError, shown
from tabletop.play.view import View, Views
from tabletop.schema import checked_flag

if TYPE_CHECKING:
    from torch import nn

    from agents.envs.sb3_env import SeatVecEnv

__all__ = [
    "Bot",
    "ScoringBot",
    "Spec",
    "View",
    "Views",
    "arena",
    "batch",
    "bench",
    "cluster",
    "default_network",
    "load",
    "register_game",
    "seat_env",
    "spec",
    "text_batch",
    "text_env",
    "values",
    "vec_env",
]

migrations.install()


def spec(game: str, *, whole_offers: bool = False, **options: Any) -> Spec:
    """Describe the observations and actions of games that are made with these same keywords."""
    own = entry_for(game).spec.with_bargaining(Bargaining.of(ruleset_for(game, options)))
    return own.with_whole_offers(checked_flag(whole_offers, "whole_offers"))


def default_network(spec: Spec, width: int = 96) -> "nn.Module":
    """Make PPO's network with new weights. It maps observations (N, F) to logits and values."""
    from agents.nn.policies.network import Shape, make_network  # torch takes seconds to import

    if not isinstance(spec, Spec):
        raise InputError(f"a network is made from agents.spec(game), not from {shown(spec)}")
    kind = ENTITIES if spec.policy_network else "mlp"
    return make_network(spec, Shape.parse({"kind": kind, "width": width}))


def batch(
    game: str,
    size: int,
    opponents: Opponents = "heuristic",
    seed: int | None = None,
    *,
    events: bool = False,
    whole_offers: bool = False,
    fields: Sequence[str] | None = None,
    device: Any = None,
    **options: Any,
) -> Any:
    """Make `size` games that step in one call, and in which bots play their own seats.

    The caller gets one seat of each game, and every other seat that is drawn as `"self"` from
    `opponents`. With `events=True` the caller's own views have `events`.
    With `whole_offers=True` each small offer is one action, here and in the two environments.
    With a `device`, such as "cuda" or "cpu", steps take and return torch tensors, and on a GPU the
    games are played there.
    """
    ruleset = ruleset_for(game, options)
    arguments = ruleset, size, opponents, seed, events, whole_offers, fields
    if device is None:
        return SeatedBatch(*arguments)
    from agents.envs.tensors import GpuSeatedBatch, SeatedTensorBatch  # these import torch
    from tabletop.play.gpu_batch import checked_device

    device = checked_device(device, ruleset, size, events)
    kind = GpuSeatedBatch if device.type == "cuda" else SeatedTensorBatch
    return kind(SeatedBatch(*arguments), device)


def seat_env(
    game: str,
    opponents: Opponents = "heuristic",
    seat: int | None = None,
    render_mode: str | None = None,
    *,
    whole_offers: bool = False,
    **options: Any,
) -> SeatEnv:
    """Make a Gymnasium environment for one seat. `seat=None` draws a seat for each game."""
    return SeatEnv(ruleset_for(game, options), opponents, seat, render_mode, whole_offers)


# `gymnasium.make` reads the modes from here, to offer such ones as "rgb_array_list".
seat_env.metadata = SeatEnv.metadata  # type: ignore[attr-defined]


def vec_env(
    game: str,
    num_envs: int,
    opponents: Opponents = "heuristic",
    seat: int | None = None,
    seed: int | None = None,
    *,
    render_mode: str | None = None,
    whole_offers: bool = False,
    **options: Any,
) -> "SeatVecEnv":
    """Make `num_envs` of `seat_env` as one native Stable-Baselines3 `VecEnv`."""
    from agents.envs.sb3_env import SeatVecEnv

    ruleset = ruleset_for(game, options)
    return SeatVecEnv(ruleset, num_envs, opponents, seat, seed, render_mode, whole_offers)


def text_batch(
    game: str,
    size: int,
    opponents: Opponents = "heuristic",
    seat: int | None = None,
    seed: int | None = None,
    *,
    group_size: int = 1,
    unreadable_cost: float = 0.1,
    attempts: int = 2,
    dense_reward: float = 0.0,
    **options: Any,
) -> TextBatch:
    """Make `size` games that give prompts and take replies. `opponents="self"` is self-play.

    Each `group_size` rows in a row play the same games. A reply that names no legal move costs
    `unreadable_cost`, and after `attempts` such replies a random choice is played. Each move also
    earns `dense_reward` times its change in `agents.values`.
    """
    rewards = unreadable_cost, attempts, dense_reward
    return TextBatch(ruleset_for(game, options), size, opponents, seat, seed, group_size, *rewards)


def text_env(
    game: str, opponents: Opponents = "heuristic", seat: int | None = None, **settings: Any
) -> TextEnv:
    """Make one game of `text_batch` as a Gymnasium environment. It takes the same keywords."""
    return TextEnv(text_batch(game, 1, opponents, seat, **settings))
