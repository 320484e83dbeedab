"""The one game loop, with its schedule, its workers and its storage."""
