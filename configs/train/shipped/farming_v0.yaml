# The run that made the shipped Farming Dice agent.
format_version: 1
env: farming
total_timesteps: 4_000_000
num_envs: 2048
n_steps: 16
learning_rate: 0.003
warm_start: 0.02
threads: 1
mix:
  - {share: 2, players: 2}
  - {share: 2, players: 3}
  - {share: 2, players: 4}
  - {share: 1, players: 4, opponents: greedy}
  - {share: 1.5, players: 5}
  - {share: 1.5, players: 6}
  - {share: 0.5, players: 2, options: {ending: last_standing}}
  - {share: 1, players: 4, options: {ending: last_standing}}
