"""What a run adds to PPO: auxiliary losses, a teacher, a critic, or a user's own code."""
