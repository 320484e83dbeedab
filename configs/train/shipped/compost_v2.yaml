# The run that made ppo_v2 for competitive compost. Its opponents are itself and the training side of
# population_v1, less piece-counting, which gives its resources away.
format_version: 2
env: compost
total_timesteps: 4_500_000
num_envs: 5000
n_steps: 12
critic_games: 7
eval_games: 60
threads: 1
card_generator: generated_v1
opponents: >-
  4*heuristic_v0 + ppo_v1 + 0.3*greedy_v0 + 0.7*population_v1:train:rushing
  + 0.5*population_v1:train:grateful + 0.5*population_v1:train:obliging
  + 0.5*population_v1:train:oxygen-loving
mix:
  - {share: 4}
  - {share: 2.5, opponents: self}
  - {share: 1.2, card_sets: 100_000, opponents: heuristic_v0}
  - {share: 1.2, card_sets: 100_000, opponents: heuristic_v0}
  - {share: 0.6, card_sets: 100_000, opponents: self, players: 2, options: {counter_offers: 2}}
  - {share: 0.5, card_sets: 100_000, opponents: heuristic_v0, players: 4}
  - {share: 0.3, card_sets: 100_000, opponents: self, players: 5}
  - share: 0.7
    opponents: heuristic_v0
    options: {secret_menu: hard, bug_powers: true, predator: random, last_round: true}
