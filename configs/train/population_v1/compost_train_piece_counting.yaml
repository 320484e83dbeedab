format_version: 1
env: compost
recipe: scratch
seed: 121
reward: tastes.py:counts_pieces
options: {counter_offers: 1}
width: 48
total_timesteps: 4_000_000
num_envs: 1024
offers_from: 0.7
eval_games: 60
threads: 1
