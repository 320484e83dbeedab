"""The `Bot` contract, and what the built-in bots share: scripted play, search, shipped weights."""
