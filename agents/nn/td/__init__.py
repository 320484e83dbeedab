"""What an agent of `train/td.py` is: a network of afterstates, and the player that reads it."""
