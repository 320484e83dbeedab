"""The game in words, for prompts, the terminal and the browser."""
