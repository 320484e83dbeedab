"""Trained agents as bots. They import torch, which takes seconds, only once they play."""
