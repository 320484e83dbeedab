"""Plackett-Luce ratings, fitted to first places: bots play to win, not to come second.

A seat wins with a chance in proportion to its bot's strength. Ratings are on Elo's scale, where
400 points are ten times the strength, and 0 is the mean strength of the field.
"""

import numpy as np

from tabletop.jit import Array

SCALE = 400 / np.log(10)


def fit(seats: Array, wins: Array, decided: Array, rng: np.random.Generator) -> Array:
    """Fit ratings of shape (samples, bots) by Newton's method.

    `seats` (tables, bots) counts each bot's seats at each kind of table, `wins` (samples, bots)
    its wins, and `decided` (samples, tables) the games that somebody won.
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
    return SCALE * (logs - np.log(np.exp(logs).mean(axis=1, keepdims=True)))
