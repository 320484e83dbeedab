"""A decision as a prompt, and a reply as a move."""
