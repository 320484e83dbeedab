"""Decides whether the games in an arena's folder were played by the bots that are given today."""

import dataclasses
import hashlib

import cloudpickle
import numpy as np

from agents.arena.play.chunks import Chunk
from agents.arena.play.storage import ArenaFolder
from agents.arena.play.workers import Job
from agents.loading import identity
from agents.user_code.code import ANYWAY, refuse_or_note
from tabletop.errors import warn

REPLAYED = 64
"""At least this many of the stored games are played again as a check, in whole chunks."""
WITHOUT_A_FILE = hashlib.sha256().hexdigest()[:12]
"""Earlier releases gave this fingerprint to every bot from a notebook."""


def check_reuse(
    job: Job,
    folder: ArenaFolder,
    stored: dict[range, Chunk],
    unknown: list[str],
    replay: bool,
    fingerprints: list[str],
) -> list[str]:
    """Refuse stale games or, where changes are accepted, return a caveat.

    `unknown` names the bots that run the user's code.
    """
    manifest, advice = folder.manifest(), f"choose another folder or, {ANYWAY}"
    recorded = manifest.get("bot_files", {}), *(chunk.files for chunk in stored.values())
    if file := identity.changed(*recorded):
        return [refuse_or_note(f"{file} has changed since a bot in {folder.path} read it", advice)]
    for name, then, now in zip(
        manifest["bots"], manifest["bot_fingerprints"], fingerprints, strict=True
    ):
        if then not in (now, WITHOUT_A_FILE):
            return [refuse_or_note(f"{name} has changed since it played in {folder.path}", advice)]
    if not unknown:
        return []
    replayed = _replay(job, folder, list(stored)) if replay else 0
    if replayed is None:
        change = f"the bots no longer play the games in {folder.path} as they did"
        return [refuse_or_note(change, advice)]
    games = sum(len(chunk.outcomes.turns) for chunk in stored.values())
    checked = f"{replayed:,} games played again came out the same" if replayed else _NO_REPLAY
    checked = checked if replay else "it was not asked to play again"
    warn(
        f"reusing {games:,} games from {folder.path}. Not all that {', '.join(unknown)} loads can "
        f"be known: the files that it was seen to read are unchanged, and {checked}"
    )
    return []


_NO_REPLAY = "it could not be checked by playing games again"


def _replay(job: Job, folder: ArenaFolder, chunks: list[range]) -> int | None:
    """Return how many games repeat: 0 if the bots are not repeatable, None if they changed.

    Copies play, so that a bot that learns is left as it is.
    """
    try:
        packed = cloudpickle.dumps(dataclasses.replace(job, luck=None))
    except Exception:
        return 0
    job.warm_up()
    games = 0
    for seeds in chunks:
        saved, again = folder.load(seeds), cloudpickle.loads(packed).play(seeds)
        if saved is None or not np.array_equal(saved.actions, again.actions):
            overran = any(
                "Overrun" in each["traceback"] for c in (saved, again) if c for each in c.failures
            )
            repeats = np.array_equal(again.actions, cloudpickle.loads(packed).play(seeds).actions)
            return None if repeats and not overran else 0
        if (games := games + len(again.lengths)) >= REPLAYED:
            break
    return games
