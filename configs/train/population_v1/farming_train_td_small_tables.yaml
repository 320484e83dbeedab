format_version: 1
env: farming
algorithm: td
seed: 132
mix: [{players: 2}, {players: 3}]
width: 32
total_timesteps: 1_000_000
num_envs: 512
eval_games: 60
threads: 1
