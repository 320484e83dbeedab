# The run that made td_v1 for competitive compost.
format_version: 3
env: compost
algorithm: td
total_timesteps: 80_000_000
offers_from: 0.85
width: 80
learning_rate: 0.002
num_envs: 4096
n_steps: 8
batch_size: 1024
eval_games: 12
card_generator: generated_v2
opponents: 2*heuristic_v0 + population_v2:train
mix:
  - {share: 3, opponents: heuristic_v0}
  - {share: 2.5}
  - {share: 1, opponents: self}
  - {share: 1.2, card_sets: 100_000, opponents: heuristic_v0}
  - {share: 0.8, card_sets: 100_000, opponents: self+heuristic_v0, players: 2, options: {counter_offers: 2}}
  - {share: 0.6, card_sets: 100_000, opponents: heuristic_v0, players: 4}
  - {share: 0.3, card_sets: 100_000, opponents: self+heuristic_v0, players: 5}
  - {share: 0.15, opponents: self, options: {components: {supply: 12}}}
  - share: 0.9
    opponents: heuristic_v0
    options: {secret_menu: hard, bug_powers: true, predator: random, last_round: true}
