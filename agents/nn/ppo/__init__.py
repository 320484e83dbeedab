"""PPO's default network: the actor, what it is shown, and its model of answers."""
