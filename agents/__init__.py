"""Huerta's bots, single-seat environments and the arena. Torch is imported only if needed."""

from typing import TYPE_CHECKING, Any

from agents import arena
from agents.bot import Bot
from agents.games import ruleset_for
from agents.gym_env import SeatEnv
from agents.loading import load
from agents.single_seat import Opponents
from tabletop.view import View, Views

if TYPE_CHECKING:
    from agents.sb3_env import SeatVecEnv

__all__ = ["Bot", "View", "Views", "arena", "load", "seat_env", "vec_env"]


def seat_env(
    game: str,
    opponents: Opponents = "heuristic",
    seat: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> SeatEnv:
    """A Gymnasium environment for one seat. `seat=None` draws a seat for each game."""
    return SeatEnv(ruleset_for(game, options), opponents, seat, render_mode)


def vec_env(
    game: str,
    num_envs: int,
    opponents: Opponents = "heuristic",
    seat: int | None = None,
    seed: int | None = None,
    **options: Any,
) -> "SeatVecEnv":
    """`num_envs` of `seat_env` as one native Stable-Baselines3 `VecEnv`."""
    from agents.sb3_env import SeatVecEnv

    return SeatVecEnv(ruleset_for(game, options), num_envs, opponents, seat, seed)
