# The run that made ppo_v1 for co-op and solo.
format_version: 1
env: compost
options: {mode: coop, predator: random}
init: ppo_v0
teacher: ppo_v0
warm_start: 0.2
lookahead: 3
opponents: population_v0:train
total_timesteps: 4_500_000
num_envs: 3072
n_steps: 16
learning_rate: 0.0015
eval_games: 1200
threads: 1
mix:
  - {share: 2, options: {predator: hen}}
  - {share: 2, options: {predator: centipede}}
  - {share: 2, players: 2, card_sets: 100_000}
  - {share: 1.5, players: 4, card_sets: 100_000}
  - {share: 2, players: 4, opponents: self}
  - {share: 1.5, card_sets: 100_000, opponents: self, options: {bug_powers: true}}
