"""The parts of `train/td.py` that are no algorithm: its settings, its buffer and its files."""
