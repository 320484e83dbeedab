format_version: 1
env: farming
recipe: scratch
seed: 141
width: 48
eval_games: 60
threads: 1
