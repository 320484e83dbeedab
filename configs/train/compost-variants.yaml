# Every competitive variant at once.
format_version: 3
env: compost
players: 4
options:
  secret_menu: hard
  bug_powers: true
  predator: random
  last_round: true
