format_version: 1
env: compost
algorithm: td
seed: 109
tastes: {envy: 4, patience: 1}
width: 48
total_timesteps: 2_500_000
num_envs: 512
offers_from: 0.8
eval_games: 60
threads: 1
