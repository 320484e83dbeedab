# The run that made td_v1 for Farming Dice.
format_version: 3
env: farming
algorithm: td
total_timesteps: 16_000_000
learning_rate: 0.003
num_envs: 2048
n_steps: 24
td_lambda: 0.7
eval_games: 12
opponents: self
mix:
  - {share: 4}
  - {share: 1, opponents: population_v1:train}
  - {share: 3, players: 2}
  - {share: 1.5, players: 3}
  - {share: 1, players: 5}
  - {share: 0.5, players: 6}
  - {share: 1, options: {ending: last_standing}}
