"""Whom a run plays against: the mix of games with their bots, and the league."""
