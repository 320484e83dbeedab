# The run that made ppo_v2 for co-op and solo.
format_version: 2
env: compost
options: {mode: coop, predator: random}
total_timesteps: 1_200_000
critic_games: 12
eval_games: 60
threads: 1
card_generator: generated_v0
mix:
  - {share: 4}
  - {share: 1.5, opponents: population_v1:train}
  - {share: 2, players: 2, card_sets: 100_000}
  - {share: 1.5, players: 4, card_sets: 100_000}
  - {share: 1, options: {bug_powers: true}}
