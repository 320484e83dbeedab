# The run that made the shipped co-op and solo agent.
format_version: 1
env: compost
options: {mode: coop, predator: random}
total_timesteps: 16_000_000
num_envs: 2048
n_steps: 32
learning_rate: 0.003
warm_start: 0.1
threads: 1
mix:
  - {share: 2.5, players: 2}
  - {share: 3, players: 3}
  - {share: 2, players: 4}
  - {share: 1, players: 4, options: {predator: hen}}
  - {share: 1, players: 4, options: {predator: centipede}}
  - {share: 0.5, players: 2, options: {predator: null}}
  - {share: 0.5, players: 4, options: {predator: null}}
  - {share: 0.7, players: 3, options: {bug_powers: true, last_round: true}}
