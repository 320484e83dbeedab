"""A suite is a fixed list of tracks, and a track is a list of tables that a bot sits down at."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from tabletop.errors import InputError
from tabletop.schema import checked_list, field_key, find

ANCHORS = "random_v0", "heuristic_v0"
"""The bots that score 0 and 100."""
SEEN = "seen"
"""Each other track changes one thing about this one."""
HELD_OUT = "new opponents"
"""A report leads with this track."""
QUICK = 5
"""`--quick` plays one in so many of a suite's games."""


class Scenario(NamedTuple):
    among: str
    """The population that has the other seats."""
    options: Mapping[str, Any] = {}


class Suite(NamedTuple):
    """A released suite never changes."""

    name: str
    game: str
    games: int
    """Each run plays so many games in each track, shared evenly among its scenarios."""
    tracks: dict[str, list[Scenario]]
    measures_trade: bool = False
    """Each run then plays `SEEN` again, barred from trading."""

    def with_tracks(self, names: Any) -> "Suite":
        """Keep some tracks, given as a list or with commas between them, in the suite's order."""
        if names is None:
            return self
        listed = checked_list(names, "track", "tracks")
        keys = {field_key(track): track for track in self.tracks}
        wanted = (keys.get(field_key(name), name) for name in listed)
        chosen = {find("track", name, self.tracks, ("tracks",)) for name in wanted}
        tracks = [pair for number, pair in enumerate(self.tracks.items()) if number in chosen]
        return self._replace(tracks=dict(tracks))


SUITES: dict[str, Suite] = {}
"""Each game adds its own, oldest first."""


def register_suite(suite: Suite) -> None:
    SUITES[suite.name] = suite


def suite_for(game: str, name: Any = None, tracks: Any = None) -> Suite:
    """Return a game's suite of this name, or its newest. If that lacks `tracks`, its first."""
    suites = {key: suite for key, suite in SUITES.items() if suite.game == game}
    if not suites:
        raise InputError(f"{game} has no benchmark suite; use arena or eval")
    listed = list(suites.values())
    if name is not None:
        return listed[find(f"suite for {game}", name, suites, ("suite",))]
    for suite in listed[-1], listed[0]:
        with contextlib.suppress(InputError):
            suite.with_tracks(tracks)
            return suite
    return listed[-1]
