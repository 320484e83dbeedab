"""All that `train/ppo.py` needs beside its algorithm: settings, buffers, hooks and files."""
