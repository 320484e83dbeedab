"""The payoff tensor of an arena that played every seating, with its equilibrium and alpha-rank."""

import importlib.util
from collections.abc import Callable

import numpy as np

from agents.arena.play.outcomes import Outcomes
from agents.arena.statistics.resampling import Resampler
from tabletop.jit import Array
from tabletop.rng import derive_seed
from tabletop.ruleset import Data

RESAMPLES, FEWEST_RESAMPLES, SEATINGS_IN_ALL = 200, 20, 6000
"""The mixtures are found again for so many resamples: fewer if there are many seatings."""
SOLVED = 1e-4
"""At an equilibrium, no bot wins more than this above the mixture."""


def payoffs_of(names: list[str], seatings: Array, outcomes: Outcomes, seed: int) -> Data:
    """`seatings` are all that there are, in sorted order."""
    (count, players), bots = seatings.shape, len(names)
    offenders = outcomes.offenders(seatings).reshape(-1, count, 1)
    counts = (offenders < 0) | (offenders == seatings)  # a forfeit counts only for its bot
    resampler = Resampler(len(counts), np.random.default_rng(derive_seed(seed, "payoffs")))
    games = resampler.totals(counts)
    rates = resampler.totals(outcomes.shares.reshape(counts.shape) * counts) / games.clip(1)
    cells = zip(rates.reshape(len(rates), -1).T, games[0].ravel(), strict=True)
    intervals = [resampler.rate(*cell).interval for cell in cells]

    shape = (bots,) * players + (players,)
    resamples = np.clip(SEATINGS_IN_ALL // count, FEWEST_RESAMPLES, RESAMPLES)
    tensors = rates[: 1 + resamples].reshape(-1, *shape)
    mixture = equilibrium(tensors[0])

    def varying(solve: Callable[[Array], Array]) -> Data:
        found = np.array([solve(tensor) for tensor in tensors])
        spans = np.quantile(found[1:], [0.025, 0.975], axis=0).T.round(4).tolist()
        shares = zip(names, found[0].round(4).tolist(), spans, strict=True)
        return {name: {"share": share, "share_ci": span} for name, share, span in shares}

    has_open_spiel = importlib.util.find_spec("open_spiel") is not None
    return {
        "win_rate": tensors[0].tolist(),
        "win_rate_ci": np.array(intervals).reshape(*shape, 2).tolist(),
        "equilibrium": varying(lambda tensor: equilibrium(tensor, mixture)),
        "exploitability": float(_regrets(_symmetric(tensors[0]), mixture).max()),
        "alpha_rank": varying(alpha_rank) if has_open_spiel else None,
        "resamples": int(resamples),
    }


def _symmetric(tensor: Array) -> Array:
    """Return a bot's win rate in a random seat, by that bot and then by those who follow it."""
    players = tensor.shape[-1]
    from_each_seat = [np.roll(range(players), -seat) for seat in range(players)]
    return np.mean([tensor[..., order[0]].transpose(order) for order in from_each_seat], axis=0)


def _regrets(symmetric: Array, mixture: Array) -> Array:
    """Return what each bot wins among the mixture, less what the mixture itself does."""
    while symmetric.ndim > 1:
        symmetric = symmetric @ mixture
    return symmetric - symmetric @ mixture


def equilibrium(tensor: Array, near: Array | None = None) -> Array:
    """Return a mixture that no bot beats, when each seat draws from it and seats are random.

    A game may have several. The search starts from `near`, or else from the even mixture.
    """
    from scipy.optimize import minimize  # it takes a second to import

    symmetric, bots = _symmetric(tensor), len(tensor)
    starts = [np.full(bots, 1 / bots) if near is None else near, *np.eye(bots)]
    starts += list(np.random.default_rng(0).dirichlet(np.ones(bots), 20))
    sums_to_one, found = {"type": "eq", "fun": lambda mixture: mixture.sum() - 1}, []
    for start in starts:
        result = minimize(
            lambda mixture: np.square(100 * _regrets(symmetric, mixture).clip(0)).sum(),
            start,
            method="SLSQP",
            bounds=[(0, 1)] * bots,
            constraints=sums_to_one,
            tol=1e-10,
        )
        found.append(result.x.clip(0) / result.x.clip(0).sum())
        if _regrets(symmetric, found[-1]).max() < SOLVED:
            break
    return min(found, key=lambda mixture: _regrets(symmetric, mixture).max())


def alpha_rank(tensor: Array) -> Array:
    """Return each bot's share of the seats under alpha-rank (Omidshafiei et al., 2019).

    Each seat is a population, and alpha is infinite, with OpenSpiel's own perturbation.
    """
    from open_spiel.python.egt import alpharank

    by_seat = list(np.moveaxis(tensor, -1, 0))
    masses = alpharank.compute(by_seat, use_inf_alpha=True)[2].reshape(tensor.shape[:-1])
    shares = [np.moveaxis(masses, seat, 0).reshape(len(masses), -1) for seat in range(masses.ndim)]
    return np.mean(shares, axis=0).sum(1)
