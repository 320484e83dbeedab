"""What only PPO uses: its settings, its hooks, and the guided and scratch recipes."""
