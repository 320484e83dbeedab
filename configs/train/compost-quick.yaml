# About a minute: enough to see the agent learn.
format_version: 1
env: compost
total_timesteps: 1_500_000
warm_start: 0.5
eval_games: 3000
