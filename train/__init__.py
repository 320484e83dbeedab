"""Training: `ppo.py` and what it uses."""
