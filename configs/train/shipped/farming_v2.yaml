# The run that made ppo_v2 for Farming Dice.
format_version: 2
env: farming
total_timesteps: 2_400_000
num_envs: 2048
eval_games: 60
threads: 1
mix:
  - {share: 3, opponents: self}
  - {share: 2, opponents: population_v1:train}
  - {share: 3, players: 2}
  - {share: 1.5, players: 3}
  - {share: 1, players: 5}
  - {share: 0.5, players: 6}
  - {share: 1, options: {ending: last_standing}}
