"""The games that a run learns from: one pool for each set of rules, side by side."""

import numpy as np

from agents.single_seat import SELF, SingleSeat
from tabletop.jit import Array
from tabletop.rng import derive_seed
from train.config import LEAGUE, Part, TrainConfig


class Mix:
    def __init__(self, config: TrainConfig) -> None:
        self.ruleset, rulesets, opponents = config.ruleset(), config.rulesets(), config.opponents
        if opponents == LEAGUE:  # it takes the seats over once there is a network
            opponents = SELF if self.ruleset.cooperative else "random"
        self.size = config.num_envs
        self.parts: list[SingleSeat] = []
        self.spans: list[slice] = []
        """Where each part's games stand among all."""
        kinds = config.mix or [Part()]
        shares = np.cumsum([0, *(kind.share for kind in kinds)])
        # Each gets one game, and its share of the rest.
        edges = (shares / shares[-1] * (self.size - len(kinds))).astype(int) + range(len(shares))
        for number, (kind, ruleset) in enumerate(zip(kinds, rulesets, strict=True)):
            start, stop = edges[number : number + 2].tolist()
            seed, others = derive_seed(config.seed, "training", number), kind.opponents or opponents
            self.parts.append(SingleSeat(ruleset, stop - start, others, None, seed))
            self.spans.append(slice(start, stop))

    def deal(self) -> None:
        for part in self.parts:
            part.deal(part.pool.all_rows)

    def observe(self, observations: Array, masks: Array) -> None:
        """Write what the learner sees in each game, and what it may do."""
        for part, span in zip(self.parts, self.spans, strict=True):
            pool = part.pool
            pool.observe(pool.all_rows, np.array(pool.states["seat"]), out=observations[span])
            masks[span] = pool.masks(pool.all_rows)
