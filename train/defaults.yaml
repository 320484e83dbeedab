# The defaults that differ by game. train/config.py has the rest, and says what each means.
compost:
  total_timesteps: 5_000_000
farming:
  total_timesteps: 3_000_000
