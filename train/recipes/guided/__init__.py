"""What the guided recipe adds to PPO, as auxiliary losses: imitation and the afterstate critic."""
