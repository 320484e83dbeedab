"""Keeps an evaluation's games in the form of an arena's, so that the same tools read them."""

import os

import numpy as np

from agents.arena.play.chunks import Chunk
from agents.arena.play.outcomes import Outcomes, provenance
from agents.arena.play.referee import AT_ONCE, Referee
from agents.arena.play.schedule import Schedule, in_each_seat
from agents.arena.play.storage import ArenaFolder
from agents.bots.base import Bot, label_of
from tabletop.ruleset import Data, Ruleset


class KeptGames:
    def __init__(
        self, out: str | os.PathLike[str], ruleset: Ruleset, bots: list[Bot], games: int, seed: int
    ) -> None:
        """In self-play the folder has one bot, in every seat."""
        players, seatings = ruleset.num_players, in_each_seat(ruleset, ruleset.num_players)
        self.names, prints = [*map(label_of, bots)], [bot.fingerprint() for bot in bots]
        if self.names[0] == self.names[1] and prints[0] == prints[1]:
            self.names, seatings = self.names[:1], np.zeros_like(seatings)
        elif self.names[0] == self.names[1]:
            self.names[1] += " (the others)"
        self.schedule = Schedule(seatings, games // players, AT_ONCE // players, own_deals=True)
        self.folder, self._parts = ArenaFolder(out), list[tuple[Outcomes, np.ndarray, np.ndarray]]()
        self.manifest: Data = provenance("arena", ruleset, seed) | {
            "bots": self.names,
            "bot_fingerprints": prints,
            "games": games,
            "seeds": self.schedule.seeds,
            "seating_plan": seatings.tolist(),
            "chunk_seeds": self.schedule.chunk_seeds,
            "own_deals": True,
        }

    def add(self, referee: Referee) -> None:
        outcomes = referee.outcomes()._replace(members=referee.members())
        self._parts.append((outcomes, *referee.actions()))

    def save(self) -> Outcomes:
        parts, actions, lengths = zip(*self._parts, strict=True)
        outcomes, width = Outcomes.joined(list(parts)), len(self.schedule.seatings)
        all_actions, all_lengths = np.concatenate(actions), np.concatenate(lengths)
        starts, untimed = np.r_[0, all_lengths.cumsum()], np.zeros(len(self.names))
        for seeds in self.schedule.chunks:
            games = slice(seeds.start * width, seeds.stop * width)
            own = Outcomes(*(None if each is None else each[games] for each in outcomes))  # type: ignore[arg-type]
            played = all_actions[starts[games.start] : starts[games.stop]], all_lengths[games]
            self.folder.save(seeds, Chunk(own, *played, untimed, untimed, []))
        return outcomes
