# A minute or two: enough to see the agent learn.
format_version: 2
env: compost
total_timesteps: 400_000
eval_games: 1000
