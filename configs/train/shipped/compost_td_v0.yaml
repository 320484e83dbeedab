# The run that made td_v0 for competitive compost.
format_version: 1
env: compost
algorithm: td
total_timesteps: 16_000_000
num_envs: 4096
n_steps: 20
offers_from: 0.5
offering: 0.6
eval_games: 120
threads: 1
card_generator: generated_v0
mix:
  - {share: 3}
  - {share: 5, opponents: population_v0:train}
  - {share: 1.5, card_sets: 100_000, opponents: population_v0:train}
  - {share: 0.8, card_sets: 100_000, players: 2}
  - {share: 0.8, players: 4, opponents: population_v0:train}
  - {share: 0.5, card_sets: 100_000, players: 5}
  - share: 0.9
    options: {secret_menu: hard, bug_powers: true, predator: random, last_round: true}
