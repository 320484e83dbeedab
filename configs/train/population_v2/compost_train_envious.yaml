format_version: 2
env: compost
seed: 201
tastes: {envy: 1, patience: 1}
opponents: self
width: 40
total_timesteps: 1_000_000
eval_games: 60
threads: 1
card_generator: generated_v2
mix:
  - {share: 5}
  - {share: 2, card_sets: 100_000}
  - {share: 1, players: 2, options: {counter_offers: 2, secret_menu: true}}
  - {share: 1, players: 4, options: {bug_powers: true, predator: random, last_round: true}}
