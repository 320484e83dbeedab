"""How games ended, as arrays."""

from typing import NamedTuple

import numpy as np

from tabletop import package_version
from tabletop.jit import Array
from tabletop.ruleset import Data, Ruleset
from tabletop.state import Status
from tabletop.storage.formats import heading

NO_FORFEIT = -1


class Outcomes(NamedTuple):
    """Each array has one row for each game. Chunks store every field, and `games.csv` lists it.

    A field that is added needs the default None, which is what earlier chunks then have.
    """

    rewards: Array
    """(games, seats)"""
    shares: Array
    """(games, seats): 1/k for each of k winners, or 1 for each member of a team that won."""
    truncated: Array
    turns: Array
    forfeited_by: Array
    """The offender's seat, or `NO_FORFEIT`."""
    scores: Array | None = None
    """(games, seats): the final points, for a game that has any."""
    luck: Array | None = None
    """(games, seats): the reward that is owed to luck, once it has been measured."""
    members: Array | None = None
    """(games, seats): which member of a population sat there, or "" for any other bot."""

    @classmethod
    def of(cls, ruleset: Ruleset, states: Array, forfeited_by: Array) -> "Outcomes":
        seats = slice(ruleset.num_players)
        won = states["won"][:, seats].astype(np.float64)
        winners = 1 if ruleset.cooperative else np.maximum(won.sum(axis=1, keepdims=True), 1)
        return cls(
            states["returns"][:, seats].copy(),
            won / winners,
            (states["status"][:, seats] == Status.TRUNCATED).any(axis=1),
            states["turn"].astype(np.int32),
            forfeited_by,
            ruleset.scores(states),
        )

    @classmethod
    def joined(cls, parts: list["Outcomes"]) -> "Outcomes":
        """A field that some part lacks is left out."""
        fields = zip(cls._fields, zip(*parts, strict=True), strict=True)
        return cls(**{k: np.concatenate(v) for k, v in fields if all(a is not None for a in v)})

    def results(self, ruleset: Ruleset) -> Array:
        """Return what bots are compared by: shares of the win or, in a team, rewards."""
        return self.rewards if ruleset.cooperative else self.shares

    def offenders(self, seatings: Array) -> Array:
        """Return the number of the bot that forfeited each game, or `NO_FORFEIT`."""
        at = np.arange(len(self.turns)) % len(seatings), self.forfeited_by
        return np.where(self.forfeited_by == NO_FORFEIT, NO_FORFEIT, seatings[at])

    def medals(self, ruleset: Ruleset) -> dict[str, Array]:
        """Tell, for each of a team's medals, which games earned it."""
        won, rewards = self.shares[:, 0] > 0, self.rewards[:, 0]
        return {name: won & np.isclose(rewards, each) for name, each in ruleset.medals.items()}

    def oddities(self) -> dict[str, int]:
        """Count the games that had no single winner, by cause."""
        best, forfeited = self.shares.max(axis=1), self.forfeited_by != NO_FORFEIT
        return {
            "no_winner": int(((best == 0) & ~self.truncated & ~forfeited).sum()),
            "shared_wins": int(((best > 0) & (best < 1)).sum()),
            "truncated": int(self.truncated.sum()),
            "forfeited": int(forfeited.sum()),
        }


def in_wins(ruleset: Ruleset, rewards: Array) -> Array:
    """Turn differences in reward into differences in the chance of a win. A team's stay rewards."""
    players = ruleset.num_players
    return rewards if ruleset.cooperative else rewards * (players - 1) / players


def provenance(kind: str, ruleset: Ruleset, seed: int) -> Data:
    """Return what every result names, so that it can be repeated."""
    return heading(kind, ruleset.version) | {
        "huerta": package_version(),
        "options": ruleset.written_options(),
        "components_hash": ruleset.components_hash(),
        "seed": seed,
    }
