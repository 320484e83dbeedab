"""The bots for Compostate Bien."""
