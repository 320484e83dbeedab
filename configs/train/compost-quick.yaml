# A minute or two: enough to see the agent learn.
format_version: 3
env: compost
total_timesteps: 4_000_000
eval_games: 1000
