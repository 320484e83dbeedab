"""The rules a second time, in plain Python, written for reading. They share no code with the engine."""
