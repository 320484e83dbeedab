# What each ingredient adds, in short runs: the table in docs/results.md.
format_version: 1
env: compost
total_timesteps: 500_000
eval_games: 3000
threads: 1
seeds: 3
sweep:
  - {}
  - {network: mlp}
  - {opponents: league}
  - {lookahead: 0, warm_start: 0.5}
  - {lookahead: 0, warm_start: 0.5, shaping: 1}
