"""An arena's standings, from the outcomes of its games: plain, and luck-adjusted."""

import numpy as np

from agents.arena.play.outcomes import Outcomes, in_wins
from agents.arena.statistics.intervals import games_worth
from agents.arena.statistics.standings import Rivals, Sections, Teams
from tabletop.jit import Array
from tabletop.rng import derive_seed
from tabletop.ruleset import Ruleset


def summarise(
    ruleset: Ruleset,
    names: list[str],
    seatings: Array,
    outcomes: Outcomes,
    seed: int,
    methods: dict[str, list[int]] | None = None,
) -> Sections:
    """`methods` has the numbers of the bots that each method's training seeds gave."""
    offenders, shares = outcomes.offenders(seatings), outcomes.shares
    rewards = np.where(offenders[:, None] < 0, outcomes.rewards, 0.0)
    hopeless = not shares.any() and outcomes.truncated.any()

    def sections(luck: Array) -> Sections:
        """The luck of forfeited games is taken off too: only over all games is its mean 0."""
        rng = np.random.default_rng(derive_seed(seed, "resampling"))
        games = names, methods or {}, seatings, offenders, bool(hopeless), rng
        if not ruleset.cooperative:
            return Rivals(*games).sections(shares - in_wins(ruleset, luck), rewards - luck)
        medals = outcomes.medals(ruleset)
        return Teams(*games).sections((rewards - luck)[:, 0], rewards[:, 0] < 0, medals)

    summary = sections(np.zeros(1))
    if outcomes.luck is not None:
        plain = outcomes.results(ruleset)
        worth = games_worth(plain, plain - in_wins(ruleset, outcomes.luck))
        summary["luck_adjusted"] = {"games_worth": worth} | sections(outcomes.luck)
    return summary
