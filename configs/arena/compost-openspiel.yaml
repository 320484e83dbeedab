# OpenSpiel's search beside ours at Compostate Bien. Run it from the checkout: about two CPU hours.
format_version: 1
env: compost
bots:
  - greedy
  - mcts
  - examples/openspiel_search.py:MCTS:simulations=200
  - examples/openspiel_search.py:ISMCTS:simulations=200
games: 480
luck_adjusted: true
