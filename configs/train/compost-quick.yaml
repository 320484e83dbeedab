# About a minute: enough to see the agent learn.
format_version: 1
env: compost
total_timesteps: 2_000_000
warm_start: 0.6
num_envs: 1024
batch_size: 1024
eval_games: 3000
