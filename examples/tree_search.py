"""A batched tree search on the simulator: sparse sampling (Kearns, Mansour and Ng, 2002).

    huerta eval examples/tree_search.py:TreeSearch --env farming --games 400

Each level of the tree is one batch of worlds, however many games the bot is asked about. Every
seat takes the move that is best for itself, and `agents.values` judges the leaves.
"""

import numpy as np

import agents


class TreeSearch(agents.Bot):
    reads_events = False

    def __init__(self, depth=1, samples=8):
        self.depth, self.samples = depth, samples

    def act_batch(self, views):
        return self.search(views.imagine(self.seeds(len(views)), fields=[]), self.depth)[0]

    def seeds(self, count):
        return self.rng.integers(2**62, size=count)

    def search(self, worlds, depth):
        """Return each world's best move, and every seat's chance to win after it."""
        after = worlds.afterstates(offers=False)
        # The moves of a world meet the same few futures, which makes them easier to compare.
        copies = worlds.views(np.arange(len(worlds)).repeat(self.samples))
        futures = copies.imagine(self.seeds(len(copies)), fields=[])
        children = futures.take(
            (after.parents[:, None] * self.samples + range(self.samples)).ravel()
        )
        children.step(after.moves.repeat(self.samples))

        chances = agents.values(children.views())
        if depth > 1 and not children.done.all():
            chances[~children.done] = self.search(children.take(~children.done), depth - 1)[1]
        chances = chances.reshape(len(after), self.samples, -1).mean(axis=1)

        own = chances[np.arange(len(after)), worlds.seat[after.parents]]
        firsts = np.searchsorted(after.parents, np.arange(len(worlds)))
        best = np.lexsort((-own, after.parents))[firsts]
        return after.moves[best], chances[best]
