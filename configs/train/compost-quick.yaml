# A minute or two: enough to see the agent learn.
format_version: 1
env: compost
total_timesteps: 700_000
eval_games: 3000
