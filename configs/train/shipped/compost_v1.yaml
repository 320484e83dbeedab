# The run that made ppo_v1 for competitive compost. Its critic starts from that of:
#   huerta train --env compost --seed 1 --threads 1 --out runs/first-critic
format_version: 1
env: compost
init: ppo_v0
init_critic: ../../../runs/first-critic
teacher: ppo_v0
warm_start: 0.04
lookahead: 3
answers: learned
opponents: population_v0:train
card_generator: generated_v0
total_timesteps: 9_500_000
num_envs: 4096
n_steps: 16
learning_rate: 0.0018
eval_games: 2000
threads: 1
mix:
  - {share: 2, opponents: heuristic_v0}
  - {share: 1.5, opponents: ppo_v0}
  - {share: 2, card_sets: 100_000}
  - {share: 1.5, card_sets: 100_000, opponents: self}
  - {share: 1, card_sets: 100_000, opponents: heuristic_v0}
  - {share: 0.6, card_sets: 100_000, players: 2, opponents: heuristic_v0}
  - {share: 0.8, card_sets: 100_000, players: 4}
  - {share: 0.6, players: 5, opponents: heuristic_v0}
  - share: 0.8
    opponents: heuristic_v0
    options: {secret_menu: hard, bug_powers: true, predator: random, last_round: true}
