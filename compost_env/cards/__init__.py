"""The cards, dice and bugs: their file format, and a generator of new sets."""
