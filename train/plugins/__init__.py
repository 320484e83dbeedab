"""What PPO is given besides its algorithm: settings, starting weights, and plug-ins."""
