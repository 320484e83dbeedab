# OpenSpiel's search beside ours at Farming Dice, with as many simulations. Run it from the checkout.
format_version: 1
env: farming
players: 2
bots: [greedy, heuristic, mcts, optimal, "examples/openspiel_search.py:MCTS:simulations=400"]
games: 2000
luck_adjusted: true
