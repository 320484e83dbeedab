"""A value network of one's own for TD learning.

huerta train --algorithm td --env compost --network examples/value_network.py:Values
huerta eval RUN:network=examples/value_network.py:Values --env compost
"""

from torch import nn


class Values(nn.Sequential):
    """It gives 7 logits: that each of six seats wins, the observer first, or that none does."""

    # Only these are computed. Without `fields`, it gets all of them.
    fields = ("active", "waits_for", "resources", "organics", "lead", "card_cost", "card_points")

    def __init__(self, spec):
        super().__init__(nn.Linear(spec.observation_size, 64), nn.ReLU(), nn.Linear(64, 7))
