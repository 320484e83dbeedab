# What each ingredient adds, in short runs: the table in docs/benchmarks.md.
format_version: 1
env: compost
total_timesteps: 600_000
eval_games: 4500
threads: 1
seeds: 3
sweep:
  - {}
  - {network: mlp}
  - {opponents: league}
  - {lookahead: 0, warm_start: 0.5}
  - {lookahead: 0, warm_start: 0.5, shaping: 1}
