# A leaderboard of the built-in bots at Compostate Bien.
format_version: 1
env: compost
bots: [random, greedy, heuristic, mcts, ppo, td]
games: 3600
