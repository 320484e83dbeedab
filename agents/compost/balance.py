"""Sums up a set of components, and measures its balance in games between heuristics."""

from typing import Any

import numpy as np

from agents.arena.evaluation import evaluate_under
from agents.arena.play.outcomes import Outcomes, provenance
from agents.arena.play.referee import play_once_each
from agents.arena.statistics.intervals import rate_of
from agents.compost.hoarder import Hoarder
from agents.loading.bots import load
from compost_env.cards.components import Components
from compost_env.options import PLAYER_RANGES
from compost_env.rules.state import RESOURCE_NAMES
from compost_env.ruleset import Compost
from tabletop.jit import Array
from tabletop.ruleset import Data

BOT = "heuristic"
LONG_GAME = 200
"""A game that has not ended after so many turns is blocked."""
BLOCKED = 0.005
"""A set gets a warning if a hoarder blocks this share of its games."""


def report(ruleset: Compost, games: int, seed: int) -> Data:
    """`bugs` and `coop` are None if the set has too few bugs or menus for this many players."""
    box, players = ruleset.options.box, ruleset.num_players
    outcomes, deck_ran_out, _ = _play(ruleset, games, seed)
    blocked = _blocked_by_hoarder(ruleset, games, seed)
    result: Data = provenance("balance", ruleset, seed) | {
        "bot": load(BOT, ruleset.name).label,
        "games": games,
        "summary": _summary(box),
        "warnings": _warnings(box, blocked),
        "blocked_by_hoarder": blocked,
        "turns": {
            "mean": float(outcomes.turns.mean()),
            "central_90": np.percentile(outcomes.turns, [5, 95]).tolist(),
        },
        "deck_runs_out": _rate(deck_ran_out),
        **outcomes.oddities(),
        "seats": [_rate(shares) for shares in outcomes.shares.T],
        "bugs": None,
        "coop": None,
    }
    if len(box.bugs) >= players:
        with_bugs = _changed(ruleset, bug_powers=ruleset.options.bug_powers or True)
        outcomes, _, bugs = _play(with_bugs, games, seed)
        names = with_bugs.catalog.bugs
        result["bugs"] = {names[n]: _rate(outcomes.shares[bugs == n]) for n in np.unique(bugs)}
    if players <= min(len(box.menus), PLAYER_RANGES["coop"][1]):
        team = _changed(ruleset, mode="coop", secret_menu=False, counter_offers=0)
        result["coop"] = evaluate_under(team, BOT, None, games, seed)
        del result["coop"]["options"]["components"]  # they stand above already
    return result


def _changed(ruleset: Compost, **options: Any) -> Compost:
    return Compost.create(**ruleset.written_options() | options)


def _play(ruleset: Compost, games: int, seed: int) -> tuple[Outcomes, Array, Array]:
    bot_at = np.zeros((games, ruleset.num_players), np.int8)
    outcomes, empty, bugs = [], [], []
    for _, referee in play_once_each(ruleset, [load(BOT, ruleset.name)], bot_at, seed):
        states = referee.pool.states
        outcomes.append(referee.outcomes())
        empty.append(states["deck_size"] == 0)
        bugs.append(states["bug"][:, : ruleset.num_players].copy())
    return Outcomes.joined(outcomes), np.concatenate(empty), np.concatenate(bugs)


def _blocked_by_hoarder(ruleset: Compost, games: int, seed: int) -> float:
    """Return the share of games that never end when one bug keeps all that it gets."""
    endless = _changed(ruleset, max_turns=LONG_GAME)
    result = evaluate_under(endless, Hoarder(ruleset.name), BOT, games, seed)
    return float(result["truncated"] / result["games"])


def _rate(shares: Array) -> Data:
    rate, interval = rate_of(shares)
    return {"rate": rate, "ci": interval, "games": len(shares)}


def _summary(box: Components) -> Data:
    costs = np.mean([organic.amounts for organic in box.organics.values()], axis=0)
    sections = ("organics", "events", "menus", "bugs", "predators")
    return {
        "counts": {section: len(getattr(box, section)) for section in sections},
        "cap": box.cap,
        "supply": box.supply,
        "mean_cost": dict(zip(RESOURCE_NAMES, costs.tolist(), strict=True)),
        "mean_points": float(np.mean([organic.points for organic in box.organics.values()])),
    }


def _warnings(box: Components, blocked: float) -> list[str]:
    """Return what is allowed, but is probably a slip."""
    most, warnings = min(box.cap, box.supply), []
    for name, organic in box.organics.items():
        if max(organic.amounts) > most:
            warnings.append(f"{name} costs more of a resource than the {most} that a bug can hold")
        if not any(organic.amounts):
            warnings.append(f"{name} costs nothing")
    faces = {*box.dice.plain, *box.dice.abundance}
    if "all" not in faces:
        warnings += [f"no die gives {name}" for name in RESOURCE_NAMES if name not in faces]
    if blocked >= BLOCKED:
        warnings.append(
            f"hoarding can block this set: {blocked:.0%} of games never end if one bug spends "
            "nothing. A larger supply, or cheaper organics, would prevent that"
        )
    return warnings
