"""The network `afterstates`: the actor, what it is shown, and its model of answers."""
