"""Networks that read the observation, and the bots that play by them."""
