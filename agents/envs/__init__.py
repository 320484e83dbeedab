"""Games with bots seated, as a batch, a Gymnasium environment or an SB3 `VecEnv`."""
