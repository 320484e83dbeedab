# The run that made ppo_v1 for Farming Dice.
format_version: 1
env: farming
init: ppo_v0
teacher: ppo_v0
warm_start: 0.15
lookahead: 3
opponents: population_v0:train
total_timesteps: 3_000_000
num_envs: 2048
n_steps: 16
learning_rate: 0.002
threads: 1
mix:
  - {share: 5}
  - {share: 1.5, opponents: self}
  - {share: 1, players: 2, opponents: self}
  - {share: 1.5, players: 3}
  - {share: 1, players: 5, opponents: heuristic_v0}
  - {share: 1, players: 6, opponents: heuristic_v0}
  - {share: 1, opponents: heuristic_v0, options: {ending: last_standing}}
