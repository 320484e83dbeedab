"""Intervals, ratings and tests: arrays in, and typed records out."""
