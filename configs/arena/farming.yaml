# The built-in bots at Farming Dice. It has two players, so that `optimal` can take part.
format_version: 1
env: farming
players: 2
bots: [random, greedy, heuristic, mcts, ppo, td, optimal]
games: 90_000
