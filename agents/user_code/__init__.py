"""Imports, locates and runs the user's own code: bots, plug-ins and games."""
