# The run that made the shipped competitive compost agent.
format_version: 1
env: compost
total_timesteps: 26_000_000
num_envs: 4096
n_steps: 24
learning_rate: 0.003
warm_start: 0.01
threads: 1
mix:
  - {share: 5}
  - {share: 1.5, opponents: greedy}
  - {share: 1, options: {max_offers_per_turn: 0}}
  - {share: 1.5, players: 2}
  - {share: 1.5, players: 4}
  - {share: 1.5, players: 5}
  - {share: 1, options: {secret_menu: hard, bug_powers: true, predator: random, last_round: true}}
  - {share: 0.5, players: 2, options: {secret_menu: true, last_round: true}}
  - {share: 0.5, players: 4, options: {bug_powers: true, predator: random}}
