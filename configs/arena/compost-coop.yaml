# Who is a good partner to whom.
format_version: 1
env: compost
bots: [random, greedy, heuristic]
games: 10_000
options:
  mode: coop
