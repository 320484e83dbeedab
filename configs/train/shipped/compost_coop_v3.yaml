# The run that made ppo_v3 for co-op and solo.
format_version: 3
env: compost
seed: 3
options: {mode: coop, predator: random}
whole_offers: false
total_timesteps: 13_000_000
eval_games: 60
threads: 1
card_generator: generated_v0
mix:
  - {share: 5}
  - {share: 0.5, opponents: population_v2:train}
  - {share: 2, players: 2, card_sets: 100_000}
  - {share: 1.5, players: 4, card_sets: 100_000}
  - {share: 1, options: {bug_powers: true}}
