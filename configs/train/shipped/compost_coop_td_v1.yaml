# The run that made td_v1 for co-op and solo.
format_version: 3
env: compost
algorithm: td
options: {mode: coop, predator: random}
total_timesteps: 13_000_000
width: 80
learning_rate: 0.005
batch_size: 1024
eval_games: 12
card_generator: generated_v0
mix:
  - {share: 8}
  - {share: 0.3, opponents: population_v2:train}
  - {share: 1.5, players: 2, card_sets: 100_000}
  - {share: 1, players: 4, card_sets: 100_000}
  - {share: 1, options: {bug_powers: true}}
