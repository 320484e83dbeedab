# The manual's leaderboard at Compostate Bien.
format_version: 1
env: compost
bots: [random, greedy, heuristic, mcts, ppo_v0]
games: 3600
