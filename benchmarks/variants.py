"""The options that the benchmarks mean by "all variants"."""

ALL_VARIANTS = {"secret_menu": "hard", "bug_powers": True, "predator": "random", "last_round": True}
