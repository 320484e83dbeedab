# The run that made ppo_v3 for Farming Dice.
format_version: 3
env: farming
seed: 3
total_timesteps: 7_000_000
num_envs: 2048
n_steps: 24
eval_games: 60
threads: 1
mix:
  - {share: 4}
  - {share: 0.5, opponents: population_v1:train}
  - {share: 2.5, players: 2}
  - {share: 1.5, players: 3, opponents: self}
  - {share: 1, players: 5, opponents: self}
  - {share: 0.5, players: 6, opponents: self}
  - {share: 1, options: {ending: last_standing}, opponents: self}
