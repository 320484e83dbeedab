"""Plackett-Luce ratings, fitted to first places: bots play to win, not to come second.

A seat wins with a chance in proportion to its bot's strength. Ratings are on Elo's scale, where
400 points are ten times the strength, and 0 is the mean strength of the field.
"""

import numpy as np

from tabletop.jit import Array

SCALE = 400 / np.log(10)


def fit(
    seats: Array,
    wins: Array,
    decided: Array,
    rng: np.random.Generator,
    forfeits: Array | None = None,
) -> Array:
    """Fit ratings of shape (samples, bots) by Newton's method.

    `seats` (tables, bots) counts each bot's seats at each kind of table, `wins` (samples, bots)
    its wins, and `decided` (samples, tables) the games that somebody won. `forfeits` (samples,
    tables, bots) counts the games that each bot forfeited, which lower its own strength alone.
    """
    samples, bots = wins.shape
    # Half a win each, at a table of all bots, keeps a bot that never won finite. It is drawn
    # afresh for each resample, which keeps that bot's interval wide.
    prior = np.vstack([np.full(bots, 0.5), rng.gamma(0.5, size=(samples - 1, bots)) + 1e-6])
    seats = np.vstack([seats, np.ones(bots)])
    wins, decided = wins + prior, np.column_stack([decided, prior.sum(axis=1)])
    logs = np.log(wins / (decided @ seats))
    for _ in range(200):
        chances = seats * np.exp(logs)[:, None]
        chances /= chances.sum(axis=2, keepdims=True)
        expected = chances * decided[..., None]
        curvature = expected.sum(axis=1)[..., None] * np.eye(bots) - expected.mT @ chances
        step = np.linalg.solve(curvature + 1, (wins - expected.sum(axis=1))[..., None])[..., 0]
        logs += step / np.maximum(abs(step).max(axis=1, keepdims=True), 1)
        if abs(step).max() < 1e-6:
            break
    if forfeits is not None:
        fitted, forfeits = logs.copy(), np.pad(forfeits, ((0, 0), (0, 1), (0, 0)))
        for bot in np.flatnonzero(forfeits.any(axis=(0, 1))).tolist():
            played = decided + forfeits[..., bot]
            logs[:, bot] = _refit(bot, fitted, seats, wins[:, bot], played)
    return SCALE * (logs - np.log(np.exp(logs).mean(axis=1, keepdims=True)))


def _refit(bot: int, logs: Array, seats: Array, wins: Array, played: Array) -> Array:
    """Find by bisection the log-strength at which a bot expects its wins, the rest held fixed."""
    others = np.delete(np.exp(logs), bot, axis=1) @ np.delete(seats, bot, axis=1).T
    low, high = logs[:, bot] - 40, logs[:, bot]
    for _ in range(40):
        middle = (low + high) / 2
        own = seats[:, bot] * np.exp(middle)[:, None]
        too_strong = (played * own / (own + others)).sum(axis=1) > wins
        low, high = np.where(too_strong, low, middle), np.where(too_strong, middle, high)
    return high
