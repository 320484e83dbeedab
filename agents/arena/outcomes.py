"""How games ended, as arrays."""

from typing import NamedTuple

import numpy as np

from tabletop import package_version
from tabletop.formats import heading
from tabletop.jit import Array
from tabletop.ruleset import Data, Ruleset
from tabletop.state import Status

NO_FORFEIT = -1


class Outcomes(NamedTuple):
    """Each array has one row for each game."""

    rewards: Array
    """(games, seats)"""
    shares: Array
    """(games, seats): 1/k for each of k winners, or 1 for each member of a team that won."""
    truncated: Array
    turns: Array
    forfeited_by: Array
    """This is the offender's seat, or `NO_FORFEIT`."""

    @classmethod
    def of(cls, ruleset: Ruleset, states: Array, forfeited_by: Array | None = None) -> "Outcomes":
        seats = slice(ruleset.num_players)
        won = states["won"][:, seats].astype(np.float64)
        winners = 1 if ruleset.cooperative else np.maximum(won.sum(axis=1, keepdims=True), 1)
        return cls(
            states["returns"][:, seats].copy(),
            won / winners,
            (states["status"][:, seats] == Status.TRUNCATED).any(axis=1),
            states["turn"].astype(np.int32),
            np.full(len(states), NO_FORFEIT, np.int8) if forfeited_by is None else forfeited_by,
        )

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def oddities(self) -> dict[str, int]:
        """Count the games that had no single winner, by cause."""
        best, forfeited = self.shares.max(axis=1), self.forfeited_by != NO_FORFEIT
        return {
            "no_winner": int(((best == 0) & ~self.truncated & ~forfeited).sum()),
            "shared_wins": int(((best > 0) & (best < 1)).sum()),
            "truncated": int(self.truncated.sum()),
            "forfeited": int(forfeited.sum()),
        }


def by_game(history: list[tuple[Array, Array]], games: int) -> tuple[Array, Array]:
    """Sort steps of rows and actions into one game after another. Return the games' lengths too."""
    rows, actions = map(np.concatenate, zip(*history, strict=True))
    order = np.argsort(rows.astype(np.uint16), kind="stable")
    return actions[order].astype(np.int16), np.bincount(rows, minlength=games)


def provenance(kind: str, ruleset: Ruleset, seed: int) -> Data:
    """Return what every result names, so that it can be repeated."""
    return heading(kind, ruleset.version) | {
        "huerta": package_version(),
        "options": ruleset.written_options(),
        "components_hash": ruleset.components_hash(),
        "seed": seed,
    }
