"""The scratch recipe's additions to PPO. None has a teacher, a built-in bot or hand-made values."""
