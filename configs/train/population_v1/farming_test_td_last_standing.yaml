format_version: 1
env: farming
algorithm: td
seed: 134
options: {ending: last_standing}
width: 32
total_timesteps: 1_000_000
num_envs: 512
eval_games: 60
threads: 1
