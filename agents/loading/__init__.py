"""From a name to a bot."""
