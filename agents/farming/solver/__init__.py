"""Two-player Farming Dice, solved. Importing this package does not import SciPy."""
