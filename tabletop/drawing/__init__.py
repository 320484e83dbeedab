"""Scenes, and what turns them into pictures. Nothing here is imported until something is drawn."""
