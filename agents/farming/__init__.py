"""The bots for Farming Dice."""
