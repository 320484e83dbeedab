"""Each 95% interval covers the truth at least 93 times in 100, in simulations whose truth is known.

Each runs at its command's default size, and at the smallest size that gets no warning.
`test_luck.py` has the sequential test, and `benchmarks/intervals.py` plays real games.
"""

import functools
import itertools
from collections import defaultdict

import numpy as np
import pytest
from scipy import stats

from agents.arena import analysing, trading
from agents.arena.statistics import intervals, methods, ratings, ratios, standings
from agents.arena.statistics.intervals import FEW_SEEDS
from agents.bench import scores, suite
from train.runs import sweep

LEAST = 0.93


class Tally(defaultdict):
    def __init__(self):
        super().__init__(list)

    def add(self, name, estimate, truth):
        low, high = estimate[1]
        self[name].append(low - 1e-9 <= truth <= high + 1e-9)

    def check(self):
        rates = {name: np.mean(hits) for name, hits in self.items()}
        print(rates)
        assert rates and min(rates.values()) >= LEAST, rates


@pytest.fixture
def tally():
    return Tally()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def one_resampler(monkeypatch):
    """Drawing the resamples is most of a trial's work, and they do not depend on its games."""
    drawn = functools.cache(standings.Resampler)
    monkeypatch.setattr(standings, "Resampler", drawn)


@pytest.mark.parametrize("games", [2, FEW_SEEDS, 600, 4000])
def test_rate_of_independent_games(games):
    """Eval, exploit, check and validation print it. Its coverage is summed exactly."""
    wins = np.arange(games + 1)
    low, high = np.array([intervals.binomial(each / games, games) for each in wins]).T
    for rate in [*np.geomspace(1e-4, 0.01, 20), *np.linspace(0.01, 0.999, 60)]:
        assert stats.binom.pmf(wins, games, rate) @ ((low <= rate) & (rate <= high)) >= 0.95


@pytest.mark.parametrize("games", [FEW_SEEDS, 4000])
def test_mean_reward_and_luck_adjusted_figures_of_eval(tally, rng, games):
    kinds = {
        "rivals": ([1, -0.5], [1 / 3, 2 / 3]),
        "weak": ([1, -0.5], [0.03, 0.97]),
        "team": ([1, 2 / 3, -1], [0.6, 0.3, 0.1]),
        "strong team": ([1, 2 / 3, -1], [0.97, 0.029, 0.001]),
    }
    for _ in range(2000):
        for name, (rewards, odds) in kinds.items():
            tally.add(
                name, intervals.reward_of(rng.choice(rewards, games, p=odds)), np.dot(rewards, odds)
            )
        adjusted = 0.3 + 0.1 * rng.standard_t(4, games)
        tally.add("adjusted", intervals.mean_of(adjusted, 0, 1), 0.3)
    tally.check()


@pytest.mark.parametrize("seeds", [2, 3, 5])
def test_mean_across_the_seeds_of_a_sweep(tally, rng, seeds):
    for rates in rng.binomial(6000, rng.normal(0.4, 0.02, (2000, seeds))) / 6000:
        across = sweep._across([{"win_rate": x, "win_rate_ci": [x, x]} for x in rates], "win_rate")
        tally.add("mean", (None, across["ci"]), 0.4)
    tally.check()


def shared_luck(rng, deals, seatings):
    """Return uniform numbers by game. The games of a deal share theirs half of the time."""
    own, shared = rng.random((deals, seatings)), rng.random((deals, 1))
    return np.where(rng.random(own.shape) < 0.5, own, shared).ravel()


@pytest.mark.parametrize(("deals", "trials"), [(FEW_SEEDS, 600), (667, 600)])
def test_arena_of_rivals(tally, rng, one_resampler, deals, trials):
    """Each seat wins in proportion to its bot's strength, so the true ratings are known."""
    strengths, names = np.array([1, 1.2, 3]), ["0", "1", "2"]
    seatings = np.array(list(itertools.permutations(range(3), 2)))
    first = strengths[seatings[:, 0]] / strengths[seatings].sum(axis=1)
    rated = ratings.SCALE * np.log(strengths / strengths.mean())
    duels = strengths[:, None] / (strengths[:, None] + strengths)
    for _ in range(trials):
        won = shared_luck(rng, deals, 6) < np.tile(first, deals)
        shares = np.column_stack([won, ~won]) * 1.0
        arena = standings.Rivals(names, {}, seatings, np.full(len(won), -1), False, rng)
        found = arena.sections(shares, 2 * shares - 1)
        for row in found["leaderboard"]:
            rate = (duels[bot := int(row["bot"])].sum() - 0.5) / 2
            tally.add("rating", row["rating"], rated[bot])
            tally.add("win rate", row["win_rate"], rate)
            tally.add("reward", row["mean_reward"], 2 * rate - 1)
        for pair in found["comparisons"]:
            a, b = int(pair.ahead), int(pair.behind)
            tally.add("gap", pair.gap, rated[a] - rated[b])
            tally.add("duel", found["head_to_head"][pair.ahead][pair.behind].share, duels[a, b])
        tally.add("seat", found["seats"][0].win_rate, 0.5)
    tally.check()


def test_cross_play_of_rivals(tally, rng, one_resampler):
    seatings, first = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0.5, 0.3, 0.7, 0.5]
    for _ in range(500):
        won = shared_luck(rng, 100, 4) < np.tile(first, 100)
        shares = np.column_stack([won, ~won]) * 1.0
        arena = standings.Rivals(["a", "b"], {}, seatings, np.full(400, -1), False, rng)
        matrix = arena.sections(shares, 2 * shares - 1)["cross_play"]
        tally.add("among others", matrix["a"]["b"].win_rate, 0.3)
        tally.add("among copies", matrix["b"]["b"].win_rate, 0.5)
    tally.check()


@pytest.mark.parametrize(("deals", "trials"), [(FEW_SEEDS, 800), (1000, 1000)])
def test_arena_of_teams(tally, rng, one_resampler, deals, trials):
    seatings, losing = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.01, 0.1, 0.1, 0.4])
    by_bot = losing[:3].mean(), losing[1:].mean()
    for _ in range(trials):
        lost = shared_luck(rng, deals, 4) < np.tile(losing, deals)
        arena = standings.Teams(["0", "1"], {}, seatings, np.full(len(lost), -1), False, rng)
        found = arena.sections(1.0 - 2 * lost, lost, {})
        for row in found["leaderboard"]:
            tally.add("reward", row["mean_reward"], 1 - 2 * by_bot[int(row["bot"])])
            tally.add("losses", row["loss_rate"], by_bot[int(row["bot"])])
        tally.add("cross-play", found["cross_play"]["0"]["0"].mean_reward, 0.98)
        tally.add("gap", found["comparisons"][0].gap, 2 * (by_bot[1] - by_bot[0]))
    tally.check()


@pytest.mark.parametrize("runs", [1, 2, 3, 5])
@pytest.mark.parametrize("training", [0.0, 1.0, 10.0])
def test_methods_whether_training_or_the_deals_vary_most(tally, rng, runs, training):
    """The deals move all runs together by 0.7, and each alone by 0.7. One run is a fixed bot."""
    spread = training * (runs > 1)
    better = stats.norm.cdf(1 / (spread * 2**0.5)) if spread else 1.0

    def method(mean):
        noise = 0.7 * (rng.normal(size=(201, 1, 3)) + rng.normal(size=(201, runs, 3)))
        noise[1:] += noise[0]
        return mean + spread * rng.normal(size=(runs, 1)) + noise

    for _ in range(700):
        first, second = method(1), method(0)
        pair = methods.compared(first, second, 1.0)
        tally.add("score", methods.mean_score(first, 1.0), 1)
        tally.add("gap", pair.gap, 1)
        if runs == 1:
            assert pair.probability_of_improvement.interval is None
        else:
            tally.add("improvement", pair.probability_of_improvement, better)
    tally.check()


@pytest.mark.parametrize(("deals", "trials"), [(FEW_SEEDS, 1000), (2000, 1000)])
def test_score_of_a_benchmark(tally, rng, monkeypatch, deals, trials):
    """The anchors win 0.1 and 0.5 of their games, so a bot that wins 0.4 scores 75."""
    monkeypatch.setattr(scores, "SAMPLES", 500)
    monkeypatch.setattr("agents.arena.statistics.resampling.MAX_BLOCKS", 100)
    rates = dict(zip((*suite.ANCHORS, "bot"), (0.1, 0.5, 0.4), strict=True))
    for _ in range(trials):
        luck = shared_luck(rng, 2 * deals * 3, 3).reshape(2, deals, 3, 3)
        results = {
            name: scores.Result(list((luck[..., n] < rate).mean(2)), [1, 1], 0, None, 0, [])
            for n, (name, rate) in enumerate(rates.items())
        }
        [method] = scores.summarise(["seen", "b"], results, {"bot": ["bot"]}, rng)["methods"]
        tally.add("score", method["score"], 75)
        for track in method["tracks"].values():
            tally.add("track", track["score"], 75)
        tally.add("gap", method["tracks"]["b"]["gap"], 0)
    tally.check()


@pytest.mark.parametrize("width", [2, 36])
@pytest.mark.parametrize("often", [0.02, 0.3, 1.0])
def test_losses_of_analyse_count_deals(tally, rng, width, often):
    """Losses are skewed, and the games of a deal are alike. Another kind has losses as large."""
    for deals in {analysing.FEW_DEALS, -(-analysing.GAMES // width)}:
        for _ in range(1000):
            sizes = rng.exponential(size=(2, deals, 1)) * rng.exponential(size=(2, deals, width))
            losses = sizes[0] * (shared_luck(rng, deals, width).reshape(deals, -1) < often)
            tally.add(deals, intervals.loss_of(losses.mean(axis=1), sizes.max() / width), often)
    tally.check()


@pytest.mark.parametrize("trades", [0.3, 2, 20])
def test_figures_of_the_bargaining_report(tally, rng, trades):
    """Gains are skewed, and those of one deal share their scale and their chance of acceptance."""
    deals = trading.FEW_DEALS
    for _ in range(1000):
        counts, scales = rng.poisson(trades, deals), rng.gamma(2, 0.5, deals)
        surplus = scales * rng.gamma(counts, 1)
        kept = 0.7 * surplus + scales * rng.normal(0, counts**0.5)
        tally.add("gain a game", ratios.ratio_of(kept, np.ones(deals)), 0.7 * trades)
        tally.add("gain a trade", ratios.ratio_of(surplus, counts), 1)
        tally.add("share", ratios.ratio_of(kept, surplus), 0.7)
        tally.add(
            "rate", ratios.share_of_hits(rng.binomial(counts, rng.beta(9, 1, deals)), counts), 0.9
        )
    tally.check()
