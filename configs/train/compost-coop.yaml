# One network plays all three bugs of a team.
format_version: 1
env: compost
players: 3
warm_start: 0.2
options:
  mode: coop
  predator: random
