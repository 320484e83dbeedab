# The last stage of ppo_v3 for competitive compost, after first_stage/compost_v3.yaml. It is short
# because the members of the training population that look ahead are slow.
format_version: 3
env: compost
seed: 4
init: ../../../runs/compost_v3_first_stage
total_timesteps: 2_000_000
num_envs: 4096
n_steps: 24
batch_size: 4096
learning_rate: 0.0001
ent_coef: 0.03
ent_floor: 1
eval_games: 60
threads: 1
opponents: self + 2*heuristic_v0
card_generator: generated_v2
mix:
  - {share: 6}
  - {share: 6, opponents: population_v2:train}
  - {share: 2, card_sets: 100_000, options: {counter_offers: 2, secret_menu: true}}
  - {share: 1, card_sets: 100_000, players: 2, opponents: self}
  - {share: 0.8, card_sets: 100_000, players: 4, opponents: self}
  - {share: 0.5, card_sets: 100_000, players: 5, opponents: self}
  - share: 1
    opponents: self
    options: {secret_menu: hard, bug_powers: true, predator: random, last_round: true}
