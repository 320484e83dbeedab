# The run that made td_v0 for Farming Dice.
format_version: 1
env: farming
algorithm: td
total_timesteps: 5_000_000
num_envs: 2048
n_steps: 24
eval_games: 120
threads: 1
mix:
  - {share: 3}
  - {share: 2, opponents: population_v0:train}
  - {share: 2, players: 2}
  - {share: 1.5, players: 3}
  - {share: 1, players: 5}
  - {share: 0.7, players: 6}
  - {share: 1, options: {ending: last_standing}}
