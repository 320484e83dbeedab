# The run that made td_v0 for co-op and solo.
format_version: 1
env: compost
algorithm: td
options: {mode: coop, predator: random}
total_timesteps: 4_000_000
num_envs: 2048
n_steps: 24
eval_games: 120
threads: 1
card_generator: generated_v0
mix:
  - {share: 3}
  - {share: 2, opponents: population_v0:train}
  - {share: 2, players: 2, card_sets: 100_000}
  - {share: 2, players: 4, card_sets: 100_000}
  - {share: 1, options: {bug_powers: true}}
  - {share: 0.5, players: 2, options: {predator: null}}
