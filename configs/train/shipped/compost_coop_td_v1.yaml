# The run that made td_v1 for co-op and solo.
format_version: 3
env: compost
algorithm: td
options: {mode: coop, predator: random}
total_timesteps: 7_000_000
num_envs: 2048
td_lambda: 0.7
eval_games: 12
card_generator: generated_v0
mix:
  - {share: 5}
  - {share: 1, opponents: population_v2:train}
  - {share: 2, players: 2, card_sets: 100_000}
  - {share: 1.5, players: 4, card_sets: 100_000}
  - {share: 1, options: {bug_powers: true}}
