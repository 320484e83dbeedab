# One network plays all three bugs of a team.
format_version: 3
env: compost
players: 3
options:
  mode: coop
  predator: random
