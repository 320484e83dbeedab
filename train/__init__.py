"""Huerta's trainer: `ppo.py`, and what it uses."""
