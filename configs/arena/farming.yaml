# The manual's leaderboard at Farming Dice. Two players, so that `optimal` can take part.
format_version: 1
env: farming
players: 2
bots: [random, greedy, heuristic, mcts, ppo_v0, optimal]
games: 90_000
