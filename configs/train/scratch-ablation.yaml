# What each part of the scratch recipe adds, in short runs: the table in docs/benchmarks.md.
format_version: 1
env: compost
recipe: scratch
total_timesteps: 1_000_000
eval_games: 3000
threads: 1
sweep:
  - {}
  - {offers_from: 0}
  - {offers_from: 0, whole_offers: false}
  - {central_critic: false}
  - {network: standardised}
